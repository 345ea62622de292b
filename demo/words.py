"""Keeps an interpreter busy with ordinary work for a minute: counting, sorting and JSON."""
import collections
import json
import random
import time


def make_text(words: int) -> str:
    choose = random.Random(1).choices
    return " ".join("".join(choose("etaoinshrd", k=5)) for _ in range(words))


def index(text: str) -> str:
    places = collections.defaultdict(list)
    for place, word in enumerate(text.split()):
        places[word].append(place)
    return json.dumps(sorted(places.items(), key=lambda item: -len(item[1]))[:1000])


def main() -> None:
    text, end = make_text(300_000), time.monotonic() + 60
    while time.monotonic() < end:
        index(text)


if __name__ == "__main__":
    main()
