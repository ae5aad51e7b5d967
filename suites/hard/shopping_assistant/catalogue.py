"""What the shop sells. No two kinds share a word, so a search for one finds no other."""

_STEMS = "Alder Brack Corve Dun Elm Farrow Glen Harrow Isle Kes Lark Mor Nor Orrel Pike Rush Sel Tarn Wex Yar"
BRANDS = tuple(stem + end for stem in _STEMS.split() for end in ("by", "croft", "ford", "ton", "wick"))
MODELS = ("Atlas", "Breeze", "Comet", "Echo", "Nomad", "Pilot", "Ranger", "Summit", "Vista", "Willow")
COLOURS = ("Amber", "Charcoal", "Cream", "Moss", "Navy", "Plum", "Rust", "Teal")
CODE_WORDS = ("ASPEN", "BIRCH", "CEDAR", "LAUREL", "MAPLE", "POPLAR", "ROWAN", "SPRUCE", "TUPELO", "WALNUT")

_KINDS = {
    "electronics": "baby monitor, dash cam, guitar tuner, keyboard, projector, soundbar, turntable, webcam",
    "kitchen": "bread bin, cake tin, colander, fondue pot, mandoline, pasta roller, teapot, waffle iron, wok",
    "accessories": "backpack, bracelet, cardholder, duffel, jewellery tray, keyring, satchel, umbrella, wallet",
    "home_office": "bookend, desk lamp, fountain pen, laminator, shredder, stapler, wall clock, whiteboard",
    "outdoor": "bike pump, cooler, hammock, headlamp, kite, parasol, sleeping mat, telescope, trowel",
}
CATEGORY_OF = {kind: category for category, kinds in _KINDS.items() for kind in kinds.split(", ")}
KINDS = tuple(CATEGORY_OF)
"""None is clothing, so that a code which leaves clothing out holds until a request adds some."""

WEARABLES = ("beanie", "bandana", "necktie", "shawl", "snood")
"""Some brands list these as clothing, and some as accessories."""
SIZED = ("cycling helmet", "hydration vest", "knee brace", "dog coat", "climbing belt")
PORTABLES = ("camping stove", "folding chair", "metal detector", "fishing rod", "spotting scope")
REFILLED = (
    ("water jug", "cartridge", "kitchen"),
    ("label printer", "ribbon", "home_office"),
    ("air purifier", "filter", "electronics"),
    ("soda maker", "cylinder", "kitchen"),
)
POWERED = (
    ("cordless drill", "battery", "electronics"),
    ("hedge trimmer", "charger", "outdoor"),
    ("digital piano", "adapter", "electronics"),
    ("studio microphone", "cable", "electronics"),
)
