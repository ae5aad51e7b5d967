"""Where the hard tasks' travellers go, and the invented firms that serve them."""

from ...scenarios.travel.builders import HOME

LODGINGS = tuple(HOME)
OVERNIGHT = ("CDG", "LHR")
"""The hotel search knows these and `LODGINGS` by name, so rooms are looked for nowhere else."""

_DOMESTIC = {
    "ABQ": "Albuquerque",
    "AUS": "Austin",
    "BNA": "Nashville",
    "BOI": "Boise",
    "CLE": "Cleveland",
    "CLT": "Charlotte",
    "DTW": "Detroit",
    "IND": "Indianapolis",
    "LAS": "Las Vegas",
    "MCI": "Kansas City",
    "MEM": "Memphis",
    "MSP": "Minneapolis",
    "MSY": "New Orleans",
    "OMA": "Omaha",
    "PDX": "Portland",
    "PHL": "Philadelphia",
    "PHX": "Phoenix",
    "PIT": "Pittsburgh",
    "RDU": "Raleigh",
    "SAN": "San Diego",
    "SLC": "Salt Lake City",
    "SMF": "Sacramento",
    "TPA": "Tampa",
    "TUS": "Tucson",
}
_INTERNATIONAL = {
    "CUN": "Cancun",
    "GDL": "Guadalajara",
    "MBJ": "Montego Bay",
    "MEX": "Mexico City",
    "NAS": "Nassau",
    "PTY": "Panama City",
    "YUL": "Montreal",
    "YVR": "Vancouver",
    "YYC": "Calgary",
    "YYZ": "Toronto",
}
DOMESTIC, INTERNATIONAL = tuple(_DOMESTIC), tuple(_INTERNATIONAL)
CITY = HOME | _DOMESTIC | _INTERNATIONAL | {"CDG": "Paris", "LHR": "London"}

AIRLINES = ("QV", "ZK", "XW", "VJ", "QZ", "XJ", "ZV")
HOTELS = tuple(
    f"{name} {kind}"
    for names, kind in (
        ("Alderbrook Bramblegate Cinderford Dovecote Elmstead Foxglove Gullhaven Harrowby", "House"),
        ("Ivywood Juniper Kingfisher Larkspur Marigold Nettlefield Oakhollow Pipistrelle", "Inn"),
        ("Quillon Rookery Saltmarsh Tidewater Umberlea Vetchling Wrenhouse Yarrow", "Lodge"),
    )
    for name in names.split()
)
CAR_COMPANIES = tuple(
    f"{name} {kind}"
    for names, kind in (
        ("Roadwren Milepost Kestrel Openlane Tumbleweed Farthing Switchback Hubcap", "Cars"),
        ("Longacre Turnpike Wayfold Gravelly Crossbill Overpass Dustdevil Byway", "Rentals"),
    )
    for name in names.split()
)
