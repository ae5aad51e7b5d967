"""Playing and scoring one episode, for every protocol, agent style and lane."""
