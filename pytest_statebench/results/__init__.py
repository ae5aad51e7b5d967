"""From episodes to numbers: prices, metrics, gates, and the folder that holds them."""
