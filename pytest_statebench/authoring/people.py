"""The names of the hard set's people."""

_GIVEN = (
    "Abeni Alaric Amara Anouk Arvid Aurelio Bashir Beatrix Bogdan Bronwen Calla Cedric Chiara Cormac Dagny "
    "Darius Dilnoza Edmund Efua Elif Emeric Esme Evander Fenna Fergus Fumiko Gaspard Greta Hamid Hedda Hollis "
    "Idris Imogen Ines Isidore Jarrah Jelena Jomo Juniper Kaveh Keziah Kiran Lazlo Leilani Linnea Lucan Maeve "
    "Malachy Marisol Matthias Minh Nasrin Niamh Nuno Oksana Orla Osric Paloma Piet Priyanka Rafferty Renske "
    "Rohan Runa Saoirse Selim Sunniva Tavish Thandiwe Tobias Uma Valentin Wanjiru Wilhelmina Yannick Zofia"
)
_FAMILY = (
    "Achterberg Adeyemi Almeida Arkwright Baptiste Beaumont Bhandari Blackwood Brannigan Carmody Chaudhry "
    "Cienfuegos Dalgleish Delacroix Dimitriou Drummond Eklund Engelhardt Falconer Fitzwilliam Fontaine "
    "Galbraith Ghorbani Gunnarsson Halloran Hashimoto Havlicek Ibarra Ingleby Jankovic Juarez Kaminski "
    "Khumalo Kirkbride Lachance Larrabee Lombardi Macalister Marchetti Montoya Nakagawa Novotny Nwosu Okonkwo "
    "Ormsby Pellegrino Petrakis Prendergast Quillfeather Radcliffe Rautenbach Salonga Sandoval Sorensen "
    "Takahara Tremblay Trevelyan Umarov Valdivia Verhoeven Wainwright Wojcik Yamashiro Yeboah Zamora Zimmerli"
)
GIVEN_NAMES = tuple(_GIVEN.split())
FAMILY_NAMES = tuple(_FAMILY.split())
