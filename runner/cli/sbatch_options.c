#include "cli/sbatch_options.h"

#include "base/text.h"

#include <string.h>

#define LETTERS_WITHOUT_VALUE "HOQsvW" /* these may stand before another in one word */

/* As sbatch splits a line: quotes and backslashes protect, and a bare # begins a comment. */
static const char *next_word(const char **at, arena *a) {
    *at += strspn(*at, " \t");
    text word = {.arena = a};
    char quote = '\0';
    for (; **at != '\0' && (quote != '\0' || strchr(" \t#", **at) == NULL); (*at)++) {
        if (**at == quote) {
            quote = '\0';
        } else if (quote == '\0' && (**at == '"' || **at == '\'')) {
            quote = **at;
        } else {
            *at += **at == '\\' && (*at)[1] != '\0';
            text_add_bytes(&word, *at, 1);
        }
    }
    return text_string(&word);
}

static bool begins(const char *word, const char *prefix) {
    return strncmp(word, prefix, strlen(prefix)) == 0;
}

static bool is_option(const char *word, const char *name) {
    return begins(word, name) && strchr("=", word[strlen(name)]) != NULL;
}

/* A shard or an mps is a part of a GPU, and cannot be had beside a whole one. */
static bool lists_gpu(const char *list) {
    static const char *const names[] = {"gpu", "shard", "mps", "none"};
    for (const char *at = list; *at != '\0'; at += strspn(at, ",")) {
        at += begins(at, "gres/") || begins(at, "gres:") ? strlen("gres/") : 0;
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (begins(at, names[i]) && strchr(":=,", at[strlen(names[i])]) != NULL) {
                return true;
            }
        }
        at += strcspn(at, ",");
    }
    return false;
}

/* sbatch takes any abbreviation that is not ambiguous. */
static void note_option(const char *word, const char *value, sbatch_options *w, const char **gres) {
    bool is_letter_g = word[0] == '-' && word[1 + strspn(word + 1, LETTERS_WITHOUT_VALUE)] == 'G';
    w->sets_memory |= is_option(word, "--mem") || begins(word, "--mem-per-");
    w->sets_gpus |=
        is_letter_g || begins(word, "--gpus") || (begins(word, "--tres-p") && lists_gpu(value));
    w->assumes_gpu |= begins(word, "--mem-per-g") || begins(word, "--cpus-per-g")
                      || begins(word, "--ntasks-per-g") || begins(word, "--gpu-");
    *gres = is_option(word, "--gres") ? value : *gres;
}

sbatch_options sbatch_options_read(string_list directives, arena *a) {
    string_list words = {0};
    for (uint32_t i = 0; i < directives.count; i++) {
        for (const char *at = directives.items[i]; *at != '\0' && *at != '#';) {
            const char *word = next_word(&at, a);
            *ARENA_PUSH(a, words.items, words.count) = word;
        }
    }
    sbatch_options own = {0};
    const char *gres = "";
    for (uint32_t i = 0; i < words.count; i++) {
        const char *equals = strchr(words.items[i], '=');
        const char *next = i + 1 < words.count ? words.items[i + 1] : "";
        note_option(words.items[i], equals != NULL ? equals + 1 : next, &own, &gres);
    }
    own.sets_gpus |= lists_gpu(gres);
    own.other_gres = gres[0] != '\0' && !lists_gpu(gres) ? gres : NULL;
    return own;
}
