"""Common nuclides and their lines.

Energies (keV) and photons per 100 decays are from ICRP Publication 107, "Nuclear Decay Data for Dosimetric
Calculations" (2008), rounded. Lines within 0.5 keV are summed. A series is taken to be in equilibrium.
"""

from dataclasses import dataclass

ANNIHILATION = 511.0
LEAD_X_RAYS = (73.0, 75.3, 85.0)  # from a shield
EVERYDAY = ("K-40", "Ra-226", "Th-232", "U-238", "U-235")  # in every wall and rock
UNLISTED = {
    "Ra-226": 1.5,
    "Th-232": 1.5,
}  # a series has scores of lines left out here, of up to this yield


@dataclass(frozen=True)
class Nuclide:
    """A nuclide, with the daughters that always come with it."""

    name: str
    kind: str  # natural, medical or industrial
    lines: dict[float, float]
    x_rays: tuple[float, ...] = ()  # they belong to an element, and any cover absorbs them, so they prove nothing


# fmt: off
NUCLIDES = (
    Nuclide("K-40", "natural", {1460.8: 10.7}),
    Nuclide("Ra-226", "natural", {  # with Pb-214, Bi-214 and Pb-210
        46.5: 4.25, 53.2: 1.2, 186.2: 3.59, 242.0: 7.43, 295.2: 19.3, 351.9: 37.6, 609.3: 46.1, 665.5: 1.46,
        768.4: 4.94, 786.0: 1.07, 934.1: 3.03, 1120.3: 15.1, 1155.2: 1.63, 1238.1: 5.79, 1281.0: 1.43, 1377.7: 4.0,
        1408.0: 2.15, 1509.2: 2.11, 1729.6: 2.92, 1764.5: 15.4, 1847.4: 2.11, 2204.2: 5.08, 2447.9: 1.57,
    }, (75.1, 77.4, 87.7)),
    Nuclide("Th-232", "natural", {  # Ac-228, Pb-212, Bi-212, and Tl-208 in 36% of decays
        129.1: 2.42, 209.3: 3.89, 238.6: 43.3, 270.2: 3.46, 277.4: 2.27, 300.1: 3.28, 328.0: 2.95, 338.3: 11.3,
        409.5: 1.92, 463.0: 4.4, 510.8: 8.12, 583.2: 30.4, 727.3: 6.58, 794.9: 4.25, 835.7: 1.61, 860.6: 4.46,
        911.2: 25.8, 964.8: 4.99, 969.0: 15.8, 1588.2: 3.22, 1620.5: 1.49, 1630.6: 1.51, 2614.5: 35.6,
    }, (75.1, 77.4, 87.7, 93.8)),
    Nuclide("U-238", "natural", {63.3: 4.84, 92.6: 5.58, 766.4: 0.294, 1001.0: 0.837}),  # Th-234 and Pa-234m
    Nuclide("U-235", "natural", {143.8: 11.0, 163.3: 5.08, 185.7: 57.2, 205.3: 5.01}, (90.3, 93.8)),
    Nuclide("Lu-176", "natural", {88.4: 14.5, 201.8: 78.0, 306.8: 93.6}, (54.7, 55.9, 63.4)),
    Nuclide("La-138", "natural", {788.7: 33.6, 1435.8: 66.4}, (32.2, 36.4)),
    Nuclide("Tc-99m", "medical", {140.5: 89.1}, (18.3,)),
    Nuclide("I-131", "medical", {80.2: 2.62, 284.3: 6.14, 364.5: 81.7, 637.0: 7.17}, (29.8,)),
    Nuclide("I-123", "medical", {159.0: 83.3}, (27.5, 31.0)),
    Nuclide("Ga-67", "medical", {93.3: 39.2, 184.6: 21.2, 209.0: 2.4, 300.2: 16.8, 393.5: 4.68}),
    Nuclide("In-111", "medical", {171.3: 90.6, 245.4: 94.1}, (23.2, 26.1)),
    Nuclide("Tl-201", "medical", {135.3: 2.56, 167.4: 10.0}, (69.1, 71.1, 80.5)),
    Nuclide("Lu-177", "medical", {112.9: 6.4, 208.4: 11.0}, (54.7, 55.9)),
    Nuclide("Am-241", "industrial", {26.3: 2.4, 59.5: 35.9}, (14.0, 17.8, 20.9)),
    Nuclide("Ba-133", "industrial", {
        53.2: 2.2, 79.6: 2.62, 81.0: 34.1, 276.4: 7.16, 302.9: 18.3, 356.0: 62.1, 383.8: 8.94,
    }, (31.0, 35.0)),
    Nuclide("Cs-137", "industrial", {661.7: 84.7}, (32.2,)),  # Ba-137m, in 94.4% of decays
    Nuclide("Cs-134", "industrial", {563.2: 8.35, 569.3: 15.4, 604.7: 97.6, 795.9: 85.5, 802.0: 8.69, 1365.2: 3.01}),
    Nuclide("Co-57", "industrial", {122.1: 85.6, 136.5: 10.7}),
    Nuclide("Co-60", "industrial", {1173.2: 99.9, 1332.5: 100.0}),
    Nuclide("Na-22", "industrial", {ANNIHILATION: 180.0, 1274.5: 99.9}),
    Nuclide("Mn-54", "industrial", {834.8: 100.0}),
    Nuclide("Zn-65", "industrial", {ANNIHILATION: 2.8, 1115.5: 50.6}),
    Nuclide("Cd-109", "industrial", {88.0: 3.59}, (22.1, 24.9)),
    Nuclide("Eu-152", "industrial", {
        121.8: 28.7, 244.7: 7.61, 344.3: 26.6, 367.8: 0.862, 411.1: 2.24, 444.0: 2.83, 688.7: 0.859, 778.9: 13.0,
        867.4: 4.26, 964.1: 14.6, 1085.9: 10.2, 1089.7: 1.73, 1112.1: 13.7, 1213.0: 1.43, 1299.1: 1.63, 1408.0: 21.1,
    }, (40.2, 45.5)),
    Nuclide("Eu-154", "industrial", {
        123.1: 40.6, 247.9: 6.91, 591.8: 4.96, 692.4: 1.79, 723.3: 20.1, 756.8: 4.54, 873.2: 12.2, 996.3: 10.5,
        1004.7: 17.9, 1274.4: 35.0, 1596.5: 1.79,
    }, (43.1, 48.8)),
    Nuclide("Ir-192", "industrial", {
        205.8: 3.34, 296.0: 28.7, 308.5: 29.7, 316.5: 82.7, 468.1: 47.8, 484.6: 3.19, 588.6: 4.52, 604.4: 8.2,
        612.5: 5.34,
    }, (65.3, 67.0)),
    Nuclide("Se-75", "industrial", {96.7: 3.42, 121.1: 17.2, 136.0: 58.3, 264.7: 58.9, 279.5: 25.0, 400.7: 11.5}),
)
# fmt: on
