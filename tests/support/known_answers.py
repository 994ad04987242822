"""Figures for the public data that were worked out independently of Cryobake."""

# Picks, FNR, FPR and F1 against the CryoPPP picks: one to one within 54 px, with no border.
BETAGAL = {
    "cryolo": (8908, 0.051, 0.146, 0.899),
    "cryolo-second-run": (7478, 0.174, 0.115, 0.854),
    "topaz": (9518, 0.137, 0.274, 0.789),
    "cassper": (6812, 0.287, 0.162, 0.771),
    "gautomatch": (3723, 0.621, 0.185, 0.517),
    "deeppicker": (3964, 0.746, 0.487, 0.340),
}
