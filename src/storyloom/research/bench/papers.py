"""The papers' published figures, with the storyloom method that matches each row."""

from dataclasses import dataclass

from storyloom.planning.shot import Sampling

# These are the settings of the published run of ConsiStory+, on SDXL base.
SAMPLING = Sampling(seed=42, steps=50, guidance=5, width=1024, height=1024)


@dataclass(frozen=True)
class Table:
    title: str
    protocol: str
    metrics: tuple[str, ...]
    rows: tuple[tuple[str, str, tuple[float, ...]], ...]
    """Each row holds storyloom's method, the paper's name for it, and its figures."""


TABLES = {
    "decorstory-table1": Table(
        "DeCorStory's Table 1",
        "decorstory",
        ("clip-t", "clip-i", "dreamsim"),
        (
            ("plain", "Vanilla SDXL", (0.9074, 0.8165, 0.5292)),
            ("consistory", "ConsiStory", (0.8769, 0.8737, 0.3188)),
            ("storydiffusion", "StoryDiffusion", (0.8877, 0.8755, 0.3212)),
            ("npr", "NPR", (0.8411, 0.8916, 0.2548)),
            ("1p1s", "1Prompt1Story", (0.8942, 0.9117, 0.1993)),
            ("decorstory", "DeCorStory", (0.9001, 0.9134, 0.1922)),
        ),
    ),
    # Its Textual Inversion and BLIP-Diffusion are on SD 1.5, so their figures are not shown.
    "decorstory-trained": Table(
        "DeCorStory's Table 1",
        "decorstory",
        ("clip-t", "clip-i", "dreamsim"),
        (
            ("chosen-one", "The Chosen One", (0.7614, 0.7831, 0.4929)),
            ("ip-adapter", "IP-Adapter", (0.8458, 0.9429, 0.1462)),
        ),
    ),
    # This table has two pairs of rows that enable the same steps but report different figures.
    "decorstory-table3": Table(
        "DeCorStory's Table 3",
        "decorstory",
        ("clip-t", "clip-i", "dreamsim"),
        (
            ("1p1s", "w/o GS", (0.8874, 0.9021, 0.2375)),
            ("decorstory:svr=off", "w/o SVR", (0.8896, 0.9058, 0.2312)),
            ("decorstory:ipca=off", "w/o IPCA", (0.8912, 0.9084, 0.2259)),
            ("decorstory:svr=off:ipca=off", "Only GS", (0.8825, 0.8993, 0.2418)),
            ("1p1s:ipca=off", "Only SVR", (0.8859, 0.9046, 0.2356)),
            ("decorstory:ipca=off", "GS + SVR", (0.8926, 0.9091, 0.2237)),
            ("decorstory:svr=off", "GS + IPCA", (0.8918, 0.9102, 0.2241)),
            ("decorstory", "Full", (0.9001, 0.9134, 0.1922)),
        ),
    ),
    "sdec-main": Table(
        "SDeC's main table",
        "sdec",
        ("dreamsim", "clip-i", "dreamsim-b", "clip-t"),
        (
            ("plain", "SDXL", (0.2778, 0.8558, 0.3861, 0.8865)),
            ("consistory", "ConsiStory", (0.2729, 0.8604, 0.4207, 0.8942)),
            ("1p1s", "1P1S", (0.2238, 0.8798, 0.2955, 0.8883)),
            ("sdec", "SDeC", (0.2589, 0.8655, 0.3675, 0.8946)),
            ("sdec+consistory", "SDeC+ConsiStory", (0.2542, 0.8744, 0.4155, 0.8967)),
        ),
    ),
    "sdec-ablation": Table(
        "SDeC's ablation",
        "sdec",
        ("dreamsim", "clip-i", "clip-t"),
        (
            ("sdec", "Full", (0.2589, 0.8655, 0.8946)),
            ("sdec:sdec.estimate=project", "w/o soft-estimation", (0.2646, 0.8603, 0.8912)),
            ("sdec:sdec.excursion=signed", "w/o abs-excursion", (0.2631, 0.8627, 0.8893)),
        ),
    ),
}
