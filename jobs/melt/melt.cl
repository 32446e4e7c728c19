#include <clrunner/random.h>

/* In units where an atom's mass, its diameter and the depth of its well are 1. */
typedef struct {
    float3 pos, vel, force;
    int id;
    float energy;      /* half of that of each pair that it is in */
    float temperature; /* of its own motion */
} atom;

/* A face-centred cubic crystal. All atoms have one speed, and those of its second half move against
 * those of its first, so that the whole stays in place. That leaves 3 (n - 1) degrees of freedom. */
kernel void crystal(global atom *atoms, int n, int lattice, float side, float heat, ulong seed) {
    int i = get_global_id(0), cube = i / 4, face = i % 4, pair = i % (n / 2);
    float3 corner = (float3)(cube % lattice, cube / lattice % lattice, cube / lattice / lattice);
    float3 offset = face == 0 ? (float3)0 : (float3)(face != 1, face != 2, face != 3) / 2;
    float3 way = (float3)(clr_normal(seed, 0, 3 * pair), clr_normal(seed, 0, 3 * pair + 1),
                          clr_normal(seed, 0, 3 * pair + 2));
    atoms[i].pos = (corner + offset + 0.25f) * (side / lattice);
    atoms[i].vel = normalize(way) * sqrt(3 * heat * (n - 1) / n) * (i == pair ? 1 : -1);
    atoms[i].id = i;
}

/* Velocity Verlet's first half kick, and the move. */
kernel void drift(global atom *atoms, float side, float dt) {
    global atom *own = atoms + get_global_id(0);
    own->vel += dt / 2 * own->force;
    float3 pos = own->pos + dt * own->vel;
    own->pos = pos - side * floor(pos / side);
}

kernel void locate(global const atom *atoms, global int *cell, float side, int cells) {
    int i = get_global_id(0);
    int3 at = clamp(convert_int3(atoms[i].pos * (cells / side)), (int3)0, (int3)(cells - 1));
    cell[i] = (at.z * cells + at.y) * cells + at.x;
}

/* The cell at these coordinates, which may be one outside the box, and how far its atoms move to
 * lie there. */
int wrapped(int3 at, int cells, float side, float3 *shift) {
    int3 inside = (at + cells) % cells;
    *shift = convert_float3((at - inside) / cells) * side;
    return (inside.z * cells + inside.y) * cells + inside.x;
}

/* The pairs' energy is 4 (r^-12 - r^-6). A cell is as wide as the cutoff or more, so the 27 around an
 * atom hold all that it feels. Then the second half kick. */
kernel void interact(global atom *atoms, global const int *cell, global const int *first,
                     global const int *count, int n, int cells, float side, float cutoff, float dt) {
    int i = get_global_id(0);
    int3 home = (int3)(cell[i] % cells, cell[i] / cells % cells, cell[i] / cells / cells);
    float3 force = 0, shift;
    float energy = 0;
    for (int k = 0; k < 27; k++) {
        int near = wrapped(home + (int3)(k % 3, k / 3 % 3, k / 9) - 1, cells, side, &shift);
        float3 pos = atoms[i].pos - shift;
        for (int j = first[near]; j < first[near] + count[near]; j++) {
            float3 away = pos - atoms[j].pos;
            float squared = away.x * away.x + away.y * away.y + away.z * away.z;
            if (squared < cutoff * cutoff && j != i) {
                float inverse = 1 / squared, sixth = inverse * inverse * inverse;
                force += away * (48 * inverse * sixth * (sixth - 0.5f));
                energy += 2 * sixth * (sixth - 1);
            }
        }
    }
    float3 vel = atoms[i].vel + dt / 2 * force;
    atoms[i].vel = vel;
    atoms[i].force = force;
    atoms[i].energy = energy;
    atoms[i].temperature = dot(vel, vel) * n / (3 * (n - 1));
}

/* The first layer of cells from outside the box, as balls that fade with their depth. */
kernel void draw(global const atom *atoms, global const int *first, global const int *count,
                 global float *picture, int pixels, int cells, float side) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 eye = ((float2)(x, y) + 0.5f) * (side / pixels);
    int3 home = (int3)(x * cells / pixels, y * cells / pixels, 0);
    float nearest = INFINITY, light = 0;
    for (int k = 0; k < 9; k++) {
        float3 shift;
        int near = wrapped(home + (int3)(k % 3 - 1, k / 3 - 1, 0), cells, side, &shift);
        for (int j = first[near]; j < first[near] + count[near]; j++) {
            float3 pos = atoms[j].pos + shift;
            float squared = 0.25f - dot(eye - pos.xy, eye - pos.xy);
            if (squared > 0 && pos.z - sqrt(squared) < nearest) {
                nearest = pos.z - sqrt(squared);
                light = (0.3f + 1.4f * sqrt(squared)) * exp(-0.6f * pos.z);
            }
        }
    }
    picture[y * pixels + x] = light;
}
