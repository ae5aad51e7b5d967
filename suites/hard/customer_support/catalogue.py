"""Invented brands and goods. No kind's name is part of another's, so a description fits one product."""

from pytest_statebench.domains.customer_support.records import Product


def named(good: Product) -> str:
    """As the customer describes it: "navy kettle"."""
    return f"{good.name.rpartition(', ')[2].lower()} {good.subcategory}"


def _listed(names: str) -> tuple[str, ...]:
    return tuple(names.split(", "))


BRANDS = _listed(
    "Ashgrove, Bellhaven, Birchall, Calloway, Cresswell, Dunholm, Eastmere, Farrowby, Foxhollow, Garrick, "
    "Halcombe, Hartsfield, Inchcape, Jessamy, Kestrand, Larkmoor, Marlbury, Netherby, Oakhanger, Pellworth, "
    "Quenby, Ravelston, Selwick, Thornleigh, Ulverly, Varrow, Wexcombe, Yarwell"
)
COLOURS = _listed("black, white, grey, navy, green, red, yellow, brown, orange, purple, pink, teal")
GOODS = {
    "electronics": _listed(
        "Baby Monitor, Dash Camera, Desk Scanner, Digital Frame, Drawing Tablet, E-Reader, Fitness Tracker, "
        "Mesh Router, Metal Detector, Photo Printer, Power Station, Smart Doorbell, Trail Camera, Video "
        "Projector, Voice Recorder, Webcam, Wireless Keyboard, Air Purifier"
    ),
    "kitchen": _listed(
        "Bread Maker, Casserole, Citrus Press, Dehydrator, Griddle, Hand Blender, Kettle, Knife Block, "
        "Mandoline, Milk Frother, Pressure Cooker, Rice Steamer, Roasting Tin, Stockpot, Toaster, Wok, "
        "Yoghurt Maker, Pizza Stone"
    ),
    "clothing": _listed(
        "Anorak, Bathrobe, Blazer, Cardigan, Denim Jacket, Dungarees, Fleece, Gilet, Hoodie, Kimono, Linen "
        "Shirt, Parka, Pea Coat, Poncho, Rugby Top, Sundress, Turtleneck, Waistcoat"
    ),
    "accessories": _listed(
        "Backpack, Belt, Briefcase, Card Holder, Duffel, Garment Carrier, Handbag, Jewellery Roll, Laptop "
        "Sleeve, Pannier, Satchel, Scarf, Suitcase, Sun Hat, Tote, Umbrella, Wallet, Wash Bag"
    ),
}
AUDIO = _listed("Soundbar, Turntable, Table Radio, Party Speaker, Headset, Amplifier")
BREAKABLE = _listed("Carafe, Serving Bowl, Cake Stand, Teapot, Tagine, Salad Platter, Butter Dish")
PURPOSES = (
    ("making coffee", "Coffee Maker", "Cappuccino Machine"),
    ("making frozen desserts", "Ice Cream Maker", "Gelato Machine"),
    ("making fizzy drinks", "Soda Maker", "Water Carbonator"),
    ("grinding flour", "Flour Mill", "Wheat Grinder"),
)
"""A job, and two kinds of machine that do it. A search for the first kind does not show the second."""
MACHINES = _listed("Espresso Machine, Stand Mixer, Ice Cream Churn, Countertop Oven, Grain Mill, Cold Juicer")
