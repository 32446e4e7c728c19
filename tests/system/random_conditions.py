"""Seeded loops that test, branch and repeat, around the kernels of random_loops.py."""

from random_loops import Loop

REDUCTIONS = ["sum", "mean", "min", "max", "absmax", "norm2", "dot"]
# Of `tally` and `count`, which stay small, and of `seen`, which a reduction has made.
WHOLE = [
    "(tally * 31 + step) % 1009",
    "(tally ^ count) >> 1",
    "max(tally - 400, -tally // 7, count)",
    "tally + 1 if 3 < step % 9 <= 7 else count",
    "abs(count - tally) or 5",
    "round_up(count, 3) & 255",
    "(tally + table[step % 5]) % 77",
]
REAL = ["clock + 0.1", "sqrt(clock) + tally / 3", "min(clock * 1.01, 50)", "clock - floor(clock)"]
TESTS = ["tally % 3 == 0", "step % 4 != 1 and count < 90", "not (tally + step) % 5", "tally > 20"]


class ConditionalLoop(Loop):
    """Without `doubles`, no expression has a real. A `small` one has few stages too."""

    def __init__(self, form, seed, small=False, doubles=True):
        super().__init__(form, 1000 + seed, small)
        self.doubles, self.small = doubles, small
        self.type = self.type if doubles else self.rng.choice(["uint", "uchar"])
        self.steps = min(self.steps, 1009)
        self.counters = []

    def test(self):
        seen = "seen[0] > 0.5" if self.is_real else "seen[0] % 3 == 1"
        tests = [*TESTS, seen, *(f"{k} * 7 + tally % 5 > 9" for k in self.counters)]
        return self.rng.choice(tests + ["clock % 1 < 0.3"] * self.doubles * self.is_rare)

    def launch(self):
        stage = self.kernel(*self.rng.sample(self.names, 2))
        rates = ["0.37", "1 / (3 + clock)", "float(0.3 if tally % 2 else 0)", "0.1 * (step % 3)"]
        stage["args"][2] = self.rng.choice(rates) if self.doubles else "0.37"
        stage["args"][3] = self.rng.choice([1, "tally % 3", *(f"{k} % 3" for k in self.counters)])
        return stage

    def reduction(self):
        ops = REDUCTIONS if self.is_real else [o for o in REDUCTIONS if o not in ("mean", "norm2")]
        op = self.rng.choice(ops)
        sources = self.rng.sample(self.names, 2)
        return {"reduce": sources if op == "dot" else sources[0], "op": op, "to": "seen"}

    def assignment(self):
        values = {"tally": self.rng.choice(WHOLE), "count": "(count + 1) % 100"}
        return {"set": values | ({"clock": self.rng.choice(REAL)} if self.doubles else {})}

    def repeat(self):
        counter = f"turn{len(self.counters)}"
        times = self.rng.choice([3, "tally % 4", 6])
        self.counters.append(counter)
        body = self.some_stages(0 if self.small else 2)
        body.insert(self.rng.randint(0, len(body)), {"break": self.test()})
        self.counters.pop()
        return {"repeat": times, "as": counter, "do": body}

    def some_stages(self, count):
        rng = self.rng
        makers = [
            self.launch,
            self.reduction,
            self.assignment,
            lambda: {"swap": rng.sample(self.names, rng.randint(2, len(self.names)))},
            lambda: dict(zip(("copy", "to"), rng.sample(self.names, 2), strict=True)),
            lambda: {"fill": rng.choice(self.names), "value": "count", "every": 29},
            lambda: {"require": "count < 100"},
            *[self.repeat] * (2 - len(self.counters)),
        ]
        stages = [rng.choice(makers)() for _ in range(count)] + [self.assignment()]
        return [stage | rng.choice([{}, {}, {"when": self.test()}]) for stage in stages]

    def stages(self):
        """Some rare ones have what only the host can compute."""
        rng, self.is_rare = self.rng, False
        stages = [
            self.launch(),
            self.reduction(),
            {"swap": self.names},
            *self.some_stages(1 if self.small else 3),
        ]
        stages.append({"set": {"count": "(count + (seen[0] > 2)) % 100"}})
        stages += [{"stop": f"step > {self.steps - 25} and tally % 2"}] * rng.randint(0, 1)
        self.is_rare = True
        rare = [
            {"swap": ["a", "b"], "when": self.test(), "every": 17},
            {"set": {"tally": "floor(9 * cos(tally)) + 9"}, "every": 7},
            {"repeat": "round(exp(step % 2))", "do": [self.assignment()], "every": 11},
        ]
        for stage in rng.sample(rare, rng.randint(0, 2)):
            stages.insert(rng.randint(0, len(stages)), stage)
        self.is_rare = False
        return stages

    def outputs(self):
        rng = self.rng
        series = [
            {"var": "tally", "every": rng.choice([1, 3]), "format": rng.choice(["npy", "csv"])},
            {"var": "clock", "every": 2, "from": 0, "last": True},
            {"var": "count", "when": self.test(), "every": 13},
            {"buffer": "a", "when": "count == 50 and tally % 2"},
            {"buffer": "b", "every": 1, "reduce": "max"},
            {"buffer": "a", "every": 5, "reduce": "sum", "slice": "::-3"},
        ]
        chosen = {
            f"s{k}": output for k, output in enumerate(rng.sample(series, 1 if self.small else 3))
        }
        return super().outputs() | chosen | {"tally": {}, "clock": {}, "seen": {}}

    def job(self):
        job = super().job()
        job["vars"] |= {"count": 0, "clock": 0.0}
        job["buffers"]["seen"] = {"type": "float" if self.is_real else "int", "shape": 1}
        return job
