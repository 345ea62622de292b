"""Keeps an interpreter busy for a minute with objects, sorting, JSON and regular expressions."""
import collections
import heapq
import json
import random
import re
import time


class Point:
    def __init__(self, x: float, y: float) -> None:
        self.x = x
        self.y = y

    def distance(self, other: "Point") -> float:
        return (self.x - other.x) ** 2 + (self.y - other.y) ** 2


def work() -> None:
    words = ["".join(random.choice("abcdefgh") for _ in range(6)) for _ in range(5000)]
    text = json.dumps([{"w": word, "n": n} for word, n in collections.Counter(words).items()])
    json.loads(text).sort(key=lambda entry: (entry["n"], entry["w"]))
    re.findall(r'"(a\w+)"', text)
    points = [Point(random.random(), i) for i in range(3000)]
    heap: list[float] = []
    for point in points:
        heapq.heappush(heap, point.distance(points[0]))


def main() -> None:
    end = time.monotonic() + 60
    while time.monotonic() < end:
        work()


if __name__ == "__main__":
    main()
