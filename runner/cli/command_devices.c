/* `clrunner devices`. */
#include "cli/command_devices.h"

#include "base/units.h"
#include "cli/commands.h"
#include "cli/table.h"

static const char *kind_name(device_kind kind) {
    return kind == DEVICE_KIND_GPU ? "gpu" : kind == DEVICE_KIND_CPU ? "cpu" : "other";
}

static json_t *string_or_null(const char *fact) {
    return fact[0] != '\0' ? json_safe_string(fact) : json_null();
}

static void add_if_known(table *rows, const char *label, const char *fact) {
    if (fact[0] != '\0') {
        table_pair(rows, label, "%s", fact);
    }
}

json_t *device_to_json(const device_facts *d) {
    /* clang-format off */
    return json_pack("{so,so,so,ss,so,so,so,so,so,so,so,so,so,so,sb,sb,sb,sb}",
        "index", json_size(d->index),
        "name", json_safe_string(d->name),
        "board", string_or_null(d->board),
        "kind", kind_name(d->kind),
        "platform", json_safe_string(d->platform),
        "driver", json_safe_string(d->driver),
        "uuid", string_or_null(d->uuid),
        "pci_address", string_or_null(d->pci_address),
        "memory_bytes", json_size(d->memory_bytes),
        "largest_buffer_bytes", json_size(d->largest_buffer_bytes),
        "local_memory_bytes", json_size(d->local_memory_bytes),
        "constant_buffer_bytes", json_size(d->constant_buffer_bytes),
        "max_group_items", json_size(d->max_group_items),
        "compute_units", json_size(d->compute_units),
        "shares_host_memory", d->shares_host_memory,
        "has_double", d->has_double,
        "has_half", d->has_half,
        "has_watchdog", d->has_watchdog);
    /* clang-format on */
}

const char *device_to_words(const device_facts *d, arena *a) {
    table rows = {.arena = a, .indent = "   "};
    add_if_known(&rows, "board", d->board);
    table_pair(&rows, "platform", "%s", d->platform);
    table_pair(&rows, "driver", "%s", d->driver);
    add_if_known(&rows, "PCI address", d->pci_address);
    add_if_known(&rows, "UUID", d->uuid);
    table_pair(&rows, "memory", "%s%s; at most %s a buffer", format_bytes(d->memory_bytes).text,
               d->shares_host_memory ? ", shared with the host" : "",
               format_bytes(d->largest_buffer_bytes).text);
    table_pair(&rows, "work-groups", "at most %s items, and %s of local memory",
               format_count(d->max_group_items).text, format_bytes(d->local_memory_bytes).text);
    table_pair(&rows, "compute units", "%" PRIu32, d->compute_units);
    table_pair(&rows, "real types", "%sfloat%s", d->has_half ? "half, " : "",
               d->has_double ? ", double" : " (no double)");
    if (d->has_watchdog) {
        table_pair(&rows, "watchdog", "it drives a display, which ends long launches");
    }
    return arena_printf(a, "%" PRIu32 "  %s  %s\n%s", d->index, kind_name(d->kind), d->name,
                        table_text(&rows));
}

exit_status command_devices(const invocation *call) {
    device_facts *devices = ARENA_ARRAY(call->arena, device_facts, LIMIT_DEVICES);
    uint32_t count = 0;
    error err;
    if (!service_devices(&call->service, devices, &count, &err)) {
        return command_failure(call, &err);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (call->line->json) {
            console_print_item(call->console, device_to_json(&devices[i]));
        } else {
            console_print(call->console, i > 0 ? "\n" : "");
            console_print(call->console, device_to_words(&devices[i], call->arena));
        }
    }
    return EXIT_DONE;
}
