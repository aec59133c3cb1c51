"""Writes the made-up school of docs/studies/worked-study.md, and one outbreak in it by Gillespie's direct method."""

import datetime
import random

TRANSMISSION, RECOVERY, PUPILS, CLASS = 0.04, 0.2, 240, 24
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

time, days = 0.0, []
while len(days) < 41:
    events = [(own, "recovered", RECOVERY) for own in ids if state[own] == "infected"]
    ill = len(events)
    for (a, b), weight in contacts.items():
        if {state[a], state[b]} == {"infected", "susceptible"}:
            events.append((a if state[a] == "susceptible" else b, "infected", TRANSMISSION * weight))
    rates = [rate for _, _, rate in events]
    time += rng.expovariate(sum(rates)) if events else 99
    while len(days) < min(time, 41):
        days.append((datetime.date(2025, 1, 13) + datetime.timedelta(len(days)), ill))
    if events:
        own, becomes, _ = rng.choices(events, rates)[0]
        state[own] = becomes
write("absences.csv", ["date", "off sick"], days)
