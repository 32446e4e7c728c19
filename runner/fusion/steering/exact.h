/* Which expressions a device can compute to the host's very bits. */
#pragma once

#include "expr/expr_code.h"
#include "job/job.h"
#include "model/device_facts.h"

/* What keeps the expression on the host, as in "takes `sin`, which ..."; NULL if nothing does. */
const char *exact_obstacle(const expr *e, const job *j, const device_facts *facts, arena *a);

/* The same for converting a value to this type. */
const char *exact_type_obstacle(scalar_type type, const device_facts *facts);

/* The operation's function in numbers.cl; NULL if it has none. */
const char *exact_function(const operation *op);

/* Adds all that the expression's code on a device depends on, which no constant's value does. Takes
 * NULL. */
digest exact_add_key(digest key, const expr *e);
