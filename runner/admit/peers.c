#include "admit/peers.h"

#include "base/checked.h"

void peers_count(prepared *p) {
    workload *w = p->workload;
    const job_sweep *sweep = w->file->entries[p->entry].sweep;
    if (sweep == NULL || p->record->peers != 0) {
        return;
    }
    digest_text key =
        digest_hex(digest_add_u64(tuning_key(&p->what, FORM_PLAIN), sweep->first_entry));
    uint32_t index = name_table_find(&w->peer_keys, key.text);
    if (index == NO_INDEX) {
        index = w->peer_set_count;
        *ARENA_PUSH(&w->arena, w->peer_steps, w->peer_set_count) = 0;
        name_table_add(&w->peer_keys, arena_string(&w->arena, key.text), index);
    }
    w->peer_steps[index] = capped_add(w->peer_steps[index], tuning_expected_steps(p->job));
    p->record->peers = index + 1;
}

uint64_t peers_steps(const prepared *p) {
    return p->record->peers != 0 ? p->workload->peer_steps[p->record->peers - 1] : 0;
}

bool peers_are(const workload *w, uint32_t one_entry, uint32_t other_entry) {
    uint32_t peers = w->records[one_entry].peers;
    return peers != 0 && peers == w->records[other_entry].peers;
}
