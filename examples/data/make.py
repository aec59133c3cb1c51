"""Writes a made-up school, which the gallery's `outbreak` can load."""

import random

PUPILS, CLASS = 240, 24
rng = random.Random(4)
ids = [1001 + k for k in range(PUPILS)]
first = set(rng.sample(ids, 8))
contacts = {}
for k, own in enumerate(ids):
    mates = ids[k - k % CLASS :][:CLASS]
    for other, weight in [(it, 2) for it in rng.sample(mates, 2)] + [(it, 1) for it in rng.sample(ids, 2)]:
        if other != own:
            contacts.setdefault((min(own, other), max(own, other)), weight)


def write(name, header, rows):
    with open(name, "w") as file:
        file.writelines(",".join(map(str, row)) + "\n" for row in [header, *rows])


state = {own: "infected" if own in first else "susceptible" for own in ids}
write("people.csv", ["id", "age", "state"], [(own, 6 + (own - ids[0]) // CLASS, state[own]) for own in ids])
write("contacts.csv", ["from", "to", "weight"], [(*pair, weight) for pair, weight in sorted(contacts.items())])
