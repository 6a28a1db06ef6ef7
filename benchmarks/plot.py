"""Draw accuracy against latency, from what accuracy.py, peers.py and `speed.py --peers` left. Needs matplotlib."""

import json
from pathlib import Path

import harness
from matplotlib import pyplot

PICTURE = Path(__file__).resolve().parent.parent / "docs" / "images" / "accuracy-latency.svg"


def main() -> None:
    results = harness.arguments(__doc__).parse_args().work / "results"
    accuracy = {name: row for file in results.glob("accuracy*") for name, row in json.loads(file.read_bytes()).items()}
    times = json.loads((results / "speed at scale 1.json").read_bytes())
    points = {"expmem at 10,000": (times["search, archive"]["p50 ms"], accuracy["expmem"]["LoCoMo R@10"])}
    for name, row in times.items():
        if " at " in name:
            label = name.removeprefix("search, ")
            points[label] = (row["p50 ms"], accuracy[f"{label.split()[0]} default"]["LoCoMo R@10"])

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "expmem", "font.size": 10})
    figure, axes = pyplot.subplots(figsize=(7, 3.8), layout="constrained")
    for place, (label, point) in enumerate(sorted(points.items(), key=lambda item: item[1])):
        axes.scatter(*point, s=60, color="#c2410c" if label.startswith("expmem") else "#64748b")
        offset, side = [((0, -16), "center"), ((-8, -3), "right"), ((8, -3), "left")][min(place, 2)]
        axes.annotate(label, point, xytext=offset, textcoords="offset points", ha=side)
    axes.set(xscale="log", xlim=(5, 20_000), ylim=(-0.05, 1), ylabel="LoCoMo turn R@10")
    axes.set_xlabel("Median warm search in ms, at that many records")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PICTURE, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
