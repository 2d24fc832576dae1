"""Writes the example tables in the folders fraud, houses, papers and links. Every value is drawn at random."""

import sys
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

Tables = dict[str, dict[str, np.ndarray]]
Random = np.random.RandomState  # its streams are the same in every version of NumPy


def fraud(random: Random, count: int = 1200) -> Tables:
    """Accounts that trade. One in 14 is a fraud, which deals in larger sums and more often with others like it."""
    joined = np.sort(random.randint(730, size=count))
    is_fraud = random.rand(count) < 0.07
    trades = []
    for user in range(1, count):
        earlier = np.arange(max(0, user - 300), user)
        liking = np.where(is_fraud[earlier], 12 if is_fraud[user] else 0.5, 1.0)
        for other in random.choice(earlier, random.randint(1, 5), p=liking / liking.sum()):
            trades.append((user, other, joined[user] + int(random.exponential(4))))
    source, target, day = np.array(trades).T
    ids, start = _named("u", count), np.datetime64("2023-01-01")
    users = {
        "user": ids,
        "joined": start + joined,
        "mean_amount": random.lognormal(3.5 + 0.9 * is_fraud, 0.7).round(2),
        "verified": np.where(random.rand(count) < np.where(is_fraud, 0.3, 0.7), "yes", "no"),
        "fraud": _some_blank(random, np.where(is_fraud, "yes", "no")),
    }
    return {"users": users, "trades": {"source": ids[source], "target": ids[target], "date": start + day}}


def houses(random: Random, count: int = 2000) -> Tables:
    """Houses joined to the four nearest. The price follows from the house and from its place, which is not given."""
    places = random.rand(count, 2)
    appeal = np.sin(6 * places[:, 0]) + np.cos(5 * places[:, 1])
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1:5]
    area, built = random.lognormal(4.6, 0.3, count).round(), random.randint(1950, 2024, count)
    price = 3000 * area * np.exp(0.2 * appeal + 0.003 * (built - 1990) + random.normal(0, 0.07, count))
    ids = _named("h", count)
    columns = {
        "id": ids,
        "area": area.astype(int),
        "built": built,
        "garden": np.where(random.normal(appeal) > 0, "yes", "no"),
        "price": _some_blank(random, price.round(-3).astype(int)),
    }
    return {"houses": columns, "nearby": {"source": ids.repeat(4), "target": ids[nearest.ravel()]}}


def papers(random: Random, authors: int = 300, count: int = 600) -> Tables:
    """Authors in three areas, their papers, and nine venues. Each kind is numbered from 0."""
    areas = np.array(["databases", "networks", "vision"])
    words = np.array(
        [
            ["query", "index", "join", "schema", "transaction", "storage"],
            ["routing", "packet", "wireless", "protocol", "latency", "traffic"],
            ["image", "video", "camera", "shape", "motion", "segmentation"],
        ]
    )

    def mostly(area: np.ndarray, share: float) -> np.ndarray:
        return np.where(random.rand(*area.shape) < share, area, random.randint(3, size=area.shape))

    area = random.randint(3, size=authors)
    first_author = np.arange(count) % authors
    topic = mostly(area[first_author], 0.85)
    second_author = np.array([random.choice(np.flatnonzero(area == each)) for each in mostly(topic, 0.8)])
    titles = words[mostly(topic[:, None].repeat(4, axis=1), 0.5), random.randint(6, size=(count, 4))]
    writes = np.unique(np.column_stack([np.append(first_author, second_author), np.tile(np.arange(count), 2)]), axis=0)
    return {
        "author": {
            "author": np.arange(authors),
            "years_active": random.randint(1, 30, authors),
            "area": _some_blank(random, areas[area]),
        },
        "paper": {"paper": np.arange(count), "title": np.array([" ".join(title) for title in titles])},
        "writes": {"author": writes[:, 0], "paper": writes[:, 1]},
        "appears_in": {"paper": np.arange(count), "venue": 3 * mostly(topic, 0.7) + random.randint(3, size=count)},
    }


def links(random: Random, count: int = 320, projects: int = 700) -> Tables:
    """Colleagues who have shared a project. Most projects stay within a team of 16, and some people join many."""
    team, busy, pairs = np.arange(count) // 16, random.lognormal(0, 0.6, count), set()
    for own in random.randint(team.max() + 1, size=projects):
        liking = busy * np.select([team == own, abs(team - own) == 1], [300, 15], 1)
        members = random.choice(count, random.randint(2, 5), replace=False, p=liking / liking.sum())
        pairs |= set(combinations(sorted(members), 2))
    ids = _named("p", count)
    source, target = np.array(sorted(pairs)).T
    asked = {"source": ids[[0, 0, 0]], "target": ids[[6, 19, 199]]}
    return {"colleagues": {"source": ids[source], "target": ids[target]}, "asked": asked}


def _named(prefix: str, count: int) -> np.ndarray:
    return np.array([f"{prefix}{number}" for number in range(1, count + 1)])


def _some_blank(random: Random, labels: np.ndarray) -> np.ndarray:
    return np.where(random.rand(len(labels)) < 0.1, "", labels.astype(str))


def write_all(folder: Path) -> None:
    examples: list[Callable[[Random], Tables]] = [fraud, houses, papers, links]
    for example in examples:
        (folder / example.__name__).mkdir(parents=True, exist_ok=True)
        for name, columns in example(Random(0)).items():
            pl.DataFrame(columns).write_csv(folder / example.__name__ / f"{name}.csv", quote_style="never")


if __name__ == "__main__":
    write_all(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
