"""Seeded small kernels and loops, each of which qualifies for a given form."""

import math
import random

AXES = [
    "#define AXIS(d) ((int)(get_global_id(d) - get_global_offset(d)))",
    *["int AXIS(int d) { return get_global_id(d) - get_global_offset(d); }"] * 2,
]
PRELUDE = """
typedef struct { int shift; uint mask; } twist;
constant float RATES[3] = {0.1f, 0.37f, 0.73f};
float share(int parts) { return 1.0f / parts; }
int place(void);
int place(void) { return (AXIS(2) * get_global_size(1) + AXIS(1)) * get_global_size(0) + AXIS(0); }
int beside(int dx, int dy) {
    int nx = get_global_size(0), ny = get_global_size(1);
    return (AXIS(2) * ny + (AXIS(1) + ny + dy) % ny) * nx + clamp(AXIS(0) + dx, 0, nx - 1);
}
uint mixed(uint x) { return (x ^ (x >> 13)) * 0x9e3779b1u; }
kernel void unrelated(global int *a, local int *b) { b[0] = a[place()]; barrier(1); a[0] = b[0]; }
"""

# The item that is d positions away along the last axis and around its ends, and anywhere across it.
ALONG = """
int along(int d, int across) {
    int last = get_work_dim() - 1, n = get_global_size(last);
    int each = get_global_size(0) * get_global_size(1) * get_global_size(2) / n;
    return (AXIS(last) + n + d) % n * each + (place() + across) % each;
}
"""

# How a kernel declares an argument, how the job gives it, and how the kernel makes a uint of it.
EXTRAS = [
    ("int now", "step", "now"),
    ("ulong now", "step", "(uint)now * 7"),
    ("int salt", "salt", "salt"),
    ("char small", "-3", "small"),
    ("ushort middling", "salt", "middling"),
    ("uint2 pair", ["salt", 9], "pair.x * pair.y"),
    ("twist t", {"struct": ["int(3)", "uint(salt)"]}, "(t.mask << t.shift)"),
    ("constant uint *table", "table", "table[i % 5]"),
    ("int tally", "tally", "tally"),
]
POSITIONS = ["get_global_id(0)", "get_global_id(1) * 5", "get_work_dim()", "get_global_size(2)"]
# Reals that would be constants if the compiler knew `kind`, the range or the item's place.
FOLDABLE = [
    "RATES[kind]",
    "RATES[AXIS(0) % 3]",
    "kind",
    "(kind > 1 ? 0.1f : 0.3f)",
    "share(kind + 5)",
    "share(get_global_size(0) + 2)",
    "(AXIS(0) + 7)",
    "(get_global_offset(0) + 7)",
    "convert_float(kind * 77)",
]


# How a kernel comes by `tile` in local memory: its parameter, and its declarations. T is the type.
TILES = [
    ("", "local T tile[ITEMS];"),
    ("", "__local uchar flags[3];\n    T __local spare, tile[ITEMS] __attribute__((aligned(32)));"),
    ("", "local T rows[2][ITEMS]; local T *tile = rows[sizeof rows / sizeof rows[0] - 1];"),
    (", local T *tile", ""),
    (", local uchar *flags, local T *tile", "local int lone;"),
]
GROUP_FACTS = [
    "get_local_id(0) % 4 + get_local_id(1) * 3 + get_local_id(2)",
    "get_local_size(0) + get_local_size(1) * 7 + get_local_size(2)",
    "get_group_id(0) + get_num_groups(0) + get_num_groups(2)",
]


class Loop:
    """With `teams`, some kernels are one work-group that shares local memory."""

    def __init__(self, form, seed, small=False, teams=False):
        self.rng = rng = random.Random(f"{form} {seed}")
        self.name, self.form = f"{form}-{seed}", form
        self.type = rng.choice(["uint", "uint", "uchar", "ulong", "float", "float4"])
        lengths = [[32, 48, 96, 1000, 4100], [1, 2, 7, 16, 33], [1, 2, 3]]
        self.extent = [rng.choice(choices) for choices in lengths[: rng.randint(1, 3)]]
        if len(self.extent) > 1:
            self.extent[0] = rng.choice([16, 18, 24, 40])
        if form != "local" and rng.random() < 0.3:
            self.extent[0] = rng.choice([1, 2, 3, 17, 67])
        self.offset = [rng.randint(0, 3) for _ in self.extent] if rng.random() < 0.3 else None
        self.names = list("abc")[: rng.randint(2, 3)]
        self.may_be_opaque = form != "local"
        self.code = rng.choice(AXES if self.may_be_opaque else AXES[1:]) + PRELUDE
        self.steps = rng.choice([37, 101, 1009, 4099] if self.items < 500 else [37, 101])
        if small:
            self.extent = list(map(min, self.extent, [32, 3, 2]))
            self.steps = 37
        if form == "halo":  # from just enough for two steps of three kernels
            self.extent[-1] = rng.choice([36, 37, 67, 130, *[1000, 4100] * (len(self.extent) == 1)])
            self.code += ALONG
            self.steps = min(self.steps, 101)
        self.teams = teams
        while teams and self.items > 256:
            self.extent[self.extent.index(max(self.extent))] //= 2

    @property
    def items(self):
        return math.prod(self.extent)

    @property
    def is_real(self):
        return self.type.startswith("float")

    def formula(self, extras, halo):
        rng = self.rng
        reach = 0 if self.form == "item" else 2
        near = [f"from[beside({rng.randint(-reach, reach)}, {reach // 2})]" for _ in range(2)]
        if self.form == "halo":
            near = [f"from[along({d}, {rng.randint(0, 40)})]" for d in (-halo, halo)]
        whole = " + ".join([rng.choice(POSITIONS), *(use for _, _, use in extras)])
        if self.is_real:
            noises = [f"(mixed({whole}) >> 28)", f"1e-9f * mixed({whole}) + 0.01f * i"]
            noise = rng.choice([*noises * self.may_be_opaque, "0.1f", "rate * rate"])
            return f"rate * from[i] + 0.3f * {near[0]} - 0.2f * {near[1]} + {noise}"
        return f"mixed(from[i] + 3 * {near[0]} + ({near[1]} >> 1) + {whole}) ^ to[i]"

    def late_branch(self):
        """For one step, about two thirds through."""
        value = "from[i] + kind"
        if self.is_real:
            foldable = f"{self.rng.choice(FOLDABLE)} * 0.37f - from[i]"
            value = self.rng.choice([foldable, foldable, "0.3f"]) if self.may_be_opaque else "rate"
        branch = f"if (at == {self.steps * 2 // 3}) to[i] = {value};"
        return self.rng.choice(["", branch, branch])

    def kernel(self, source, target, **keys):
        rng, name = self.rng, f"k{self.code.count('kernel void')}"
        extras = list({e[0].split()[-1]: e for e in rng.sample(EXTRAS, rng.randint(0, 3))}.values())
        extras = [e for e in extras if self.may_be_opaque or not e[0].startswith("twist")]
        early = rng.choice(["", "", "if (i % 7 == 3) return;", "if (AXIS(0) == 0) return;"])
        declared = "".join(f", {declaration}" for declaration, _, _ in extras)
        halo = rng.randint(0, 3) if self.form == "halo" else None
        self.code += f"""
{rng.choice(["kernel", "__kernel"])} void {name}(global const {self.type} *from,
        global {self.type} *to, float rate, short kind, long at{declared}) {{
    int i = place();
    {early}
    to[i] = {self.formula(extras, halo)};
    {self.late_branch()}
}}"""
        args = [
            source,
            target,
            "0.37",
            rng.randint(0, 2),
            "step",
            *(given for _, given, _ in extras),
        ]
        keys |= {"offset": self.offset} if self.offset else {}
        keys |= {"independent": True} if self.form == "item" else {}
        keys |= {"halo": halo} if self.form == "halo" else {}
        return {"kernel": name, "global": self.extent, "args": args, **keys}

    def team(self, source, target):
        """Its items trade values through the tile, twice."""
        rng, name = self.rng, f"k{self.code.count('kernel void')}"
        parameter, declarations = (
            text.replace("ITEMS", str(self.items)).replace("T ", f"{self.type} ")
            for text in rng.choice(TILES)
        )
        sizes = ", ".join(map(str, [*self.extent, 1, 1][:3]))
        required = rng.choice(["", f"__attribute__((reqd_work_group_size({sizes})))"])
        whole = f"{rng.choice(GROUP_FACTS)} + {rng.choice(POSITIONS)} + now"
        mix = f"mixed(TILE(1) + 3 * TILE(5) + {whole})"
        if self.is_real:
            mix = f"0.4f * TILE(1) - 0.3f * TILE(5) + 1e-3f * ({whole})"
        self.code += f"""
#undef TILE
#define TILE(k) tile[(i + k) % ({self.items})]
{required} kernel void {name}(global const {self.type} *from, global {self.type} *to,
        int now{parameter}) {{
    int i = place();
    {declarations}
    tile[i] = from[beside(1, 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    {self.type} mine = {mix};
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[i] = mine;
    barrier(CLK_LOCAL_MEM_FENCE);
    {rng.choice(["", "if (i % 7 == 3) return;"])}
    to[i] = TILE(2);
}}"""
        local_sizes = [3, self.items * 16][2 - parameter.count("local") :]
        args = [source, target, "step", *({"local_bytes": size} for size in local_sizes)]
        keys = {"offset": self.offset} if self.offset else {}
        return {"kernel": name, "global": self.extent, "local": self.extent, "args": args, **keys}

    def stages(self):
        rng, stages = self.rng, []
        for _ in range(rng.randint(1, 3)):
            stages.append(self.kernel(*rng.sample(self.names, 2)))
            if rng.random() < 0.7:
                stages.append({"swap": rng.sample(self.names, rng.randint(2, len(self.names)))})
        for _ in range(rng.randint(1, 2) if self.teams else 0):
            stages.insert(rng.randint(0, len(stages)), self.team(*rng.sample(self.names, 2)))
        if self.form not in ("item", "halo") and rng.random() < 0.3:
            stages.append(dict(zip(("copy", "to"), rng.sample(self.names, 2), strict=True)))
        occasional = [
            lambda: self.kernel("a", "b", every=rng.choice([5, 13])),
            lambda: {"set": {"tally": "tally + step"}, "every": 11},
            lambda: {"swap": ["a", "b"], "every": 17},
            lambda: {"stop": f"step > {self.steps - 25}", "every": 19},
        ]
        for make in rng.sample(occasional, rng.choice([0, 0, 1, 2])):
            stages.insert(rng.randint(0, len(stages)), make())
        return stages

    def outputs(self):
        rng = self.rng
        least = 2 if self.form in ("item", "halo") else 1
        series = [
            {"every": rng.choice([least, 3, 10])},
            {"every": rng.choice([least, 7]), "from": rng.choice([0, 5]), "last": True},
            {"every": 4, "slice": f"{self.items // 2}:", "format": "raw"},
            {"every": 23, "slice": "::2"},
            {"at": [1, 2, 30]},
            {"every": 6, "when": "step % 4 == 0"},
        ]
        chosen = rng.sample(series, rng.randint(0, 3))
        framed = {f"f{k}": {"buffer": rng.choice(self.names), **o} for k, o in enumerate(chosen)}
        return framed | {name: {} for name in self.names}

    def job(self):
        start = {"uniform": [0, 1 if self.is_real else 200]}
        field = {"type": self.type, "shape": self.items, "random": start}
        table = {"type": "uint", "shape": 5, "values": [3, 1, 4, 1, 5]}
        loop = self.stages()
        return {
            "name": self.name,
            "code": self.code,
            "params": {"salt": self.rng.randrange(1000)},
            "vars": {"tally": 0},
            "buffers": dict.fromkeys(self.names, field) | {"table": table},
            "steps": self.steps,
            "checkpoint": self.rng.choice(["auto", f"{self.steps // 3} steps"]),
            "loop": loop,
            "outputs": self.outputs(),
        }


# Four reals for each item: the buffers' element, how to load them as a vector, how to store `v`.
LAYOUTS = {
    "rows": (
        "real",
        "(real4)(from[j], from[n + j], from[2 * n + j], from[3 * n + j])",
        "to[i] = v.x; to[n + i] = v.y; to[2 * n + i] = v.s2; to[3 * n + i] = v.w;",
    ),
    "vectors": ("real4", "from[j]", "to[i] = v; to[i].zx -= dt * v.yw * v.x; to[i].w += dt * v.z;"),
    "structs": (
        "point",
        "as_vector(from[j])",
        "global point *p = to + i; *p = (point){v.x, v.y, v.z, v.w}; p->b += dt * p->a;",
    ),
    "structs of vectors": (
        "pair",
        "(real4)(from[j].place, (from + j)->speed)",
        "to[i].place = v.xy; to[i].speed = v.zw; to[i].place += dt * to[i].speed;",
    ),
}
LAYOUT_CODE = """
typedef REAL real;
typedef REAL2 real2;
typedef REAL4 real4;
typedef struct { real a, b, c, d; } point;
typedef struct { real2 place, speed; } pair;
#define SQUARE(x) ((x) * (x))
real4 as_vector(point p) { return (real4)(p.a, p.b, p.c, p.d); }
real4 load(global const ELEMENT *from, int j, int n) { return LOAD; }
real4 slope(real4 v) { return (real4)(v.y - v.x, v.x * (0.7f - v.z) - v.y, v.x * v.y - v.w, 0); }
"""


class LaidOut:
    """A model whose data lies in one of LAYOUTS, with products and sums in every arrangement. Its
    kernels are all specialised, and for `item` they can carry steps."""

    def __init__(self, form, layout, seed, small=False):
        self.rng = rng = random.Random(f"{form} {layout} {seed}")
        self.form = form
        self.element, load, self.store = LAYOUTS[layout]
        self.real = rng.choice(["float", "float", "double"]) if seed > 0 else "float"
        self.items = 67 if small else rng.choice([64, 200, 1000, 17_000])
        code = LAYOUT_CODE.replace("ELEMENT", self.element).replace("LOAD", load)
        self.code = code.replace("REAL", self.real)

    def formula(self, depth):
        """A vector that no compiler can know."""
        rng = self.rng
        if depth == 0:
            return rng.choice(["v", "w", "v.wzyx", "w.s1032", "(real4)(v.xy, w.z, dt)"])
        a, b = self.formula(depth - 1), self.formula(0)
        scalar = rng.choice(["0.37f", "dt", "v.y", "(v.x * w.y)", "2", "(v * w).z"])
        return rng.choice(
            [
                f"{a} * {b} + w",
                f"{scalar} * {b} - {a}",
                f"{b} * w - ({a}) * {scalar}",
                f"(real4)({b} * ({a})) + {scalar}",
                f"-({b} * v) + {a}",
                f"v.z * w.x + {a}",
                f"({a}) / (2 + SQUARE({b}))",
                f"0.3f * slope({b}) + {a}",
            ]
        )

    def kernel(self, name):
        beside = "i > 0 ? load(from, i - 1, n) : v" if self.form != "item" else "v.yzwx"
        self.code += f"""
kernel void {name}(global const {self.element} *from, global {self.element} *to, int n, real dt,
        int now) {{
    int i = get_global_id(0);
    real4 v = load(from, i, n), w = {beside};
    w *= dt * (now % 7) + v;
    v {self.rng.choice("+-")}= dt * ({self.formula(self.rng.randint(1, 3))});
    {self.store}
}}"""
        args = ["a", "b", "n", 0.005, "step"]
        return {"kernel": name, "global": "n", "args": args, "independent": self.form == "item"}

    def job(self):
        field = {"type": self.real, "shape": "4 * n", "random": {"uniform": [-0.5, 0.5]}}
        names = ["first", "second"][: self.rng.randint(1, 2)]
        loop = [stage for name in names for stage in (self.kernel(name), {"swap": ["a", "b"]})]
        return {
            "name": "j",
            "code": self.code,
            "params": {"n": self.items},
            "buffers": {"a": field, "b": field},
            "steps": 45,
            "loop": loop,
            "outputs": {"a": {"every": self.rng.choice([9, 19])}, "b": {}},
        }
