#include "config/view_file.h"

#include <string.h>

#include "base/alloc.h"
#include "base/nearest.h"
#include "config/draft.h"
#include "model/builtin.h"
#include "model/query.h"

const char *const view_source_keys[] = {
	[COLUMN_METRIC] = "metric",
	[COLUMN_EVENT] = "event",
	[COLUMN_FORMULA] = "formula",
};

const char *const view_style_names[] = {
	[STYLE_NUMBER] = "number",
	[STYLE_BAR] = "bar",
	[STYLE_SPARK] = "spark",
	[STYLE_STACK] = "stack",
};

/* One file of the chain, while it is read. */
struct pass {
	const struct view_scope *scope;
	struct view *view;
	bool built_in;			  /* its names are checked by the tests */
	unsigned kinds;			  /* of the panes seen in this file */
	const struct view_pane *pane;	  /* while a formula is checked: its pane, */
	const struct view_column *column; /* and its column */
	struct error *err;
};

static bool knows(void *context, const char *name)
{
	const struct pass *pass = context;
	const struct view_scope *scope = pass->scope;
	const struct config_host *host = scope->host;
	const struct view_column *neighbour =
		pass->column ? view_find_column(pass->pane, name) : NULL;

	return (neighbour && neighbour != pass->column) || *name == '#' ||
	       profile_find_similar_event(scope->profile, name) ||
	       profile_find_metric(scope->profile, name) || builtin_find(name) != BUILTIN_NONE ||
	       host->check_event(host->context, name, false, NULL) == 0 ||
	       scope->defined.knows(scope->defined.context, name);
}

static int check_formula(struct pass *pass, const struct node *node)
{
	struct formula *formula;
	int status = formula_from_node(node, &(struct formula_names){ knows, pass }, &formula,
				       pass->err);

	if (status)
		return status;
	for (size_t i = 0; i < formula->operand_count && !status; i++)
		if (!knows(pass, formula->operands[i].name))
			status = formula_fail_operand(node, &formula->operands[i],
						      pass->scope->profile, pass->scope->host,
						      pass->err);
	formula_free(formula);
	return status;
}

static int check_source(struct pass *pass, const struct node *node, enum column_source source)
{
	const struct view_scope *scope = pass->scope;
	struct error cause;

	if (pass->built_in || source == COLUMN_FORMULA)
		return 0;
	if (source == COLUMN_METRIC) {
		if (!scope->check_metric(scope->defined.context, scope->profile, node->text,
					 &cause))
			return 0;
		if (knows(pass, node->text))
			return node_fail(node, pass->err, "'%s' is no metric; write {event: %s}",
					 node->text, node->text);
		return node_fail(node, pass->err, "%s", cause.text);
	}
	if (profile_find_metric(scope->profile, node->text))
		return node_fail(node, pass->err, "'%s' is no event; write {metric: %s}",
				 node->text, node->text);
	if (knows(pass, node->text))
		return 0;
	return formula_fail_operand(node, &(struct formula_operand){ .name = (char *)node->text },
				    scope->profile, scope->host, pass->err);
}

static int read_style(const struct node *node, enum column_style *style, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(view_style_names); i++) {
		if (strcmp(node->text, view_style_names[i]) == 0) {
			*style = i;
			return 0;
		}
	}
	return node_fail(node, err, "unknown style '%s'; use number, bar, spark or stack",
			 node->text);
}

/* Sets `*source` to the node of the column's metric, event or formula. */
static int read_column_fields(const struct node *node, struct view_column *column,
			      const struct node **source, struct error *err)
{
	const char *style = NULL;
	const struct field fields[] = {
		{ "metric", .text = &column->text },
		{ "event", .text = &column->text },
		{ "formula", .text = &column->text },
		{ "name", .text = &column->name },
		{ "label", .text = &column->label },
		{ "unit", .text = &column->unit },
		{ "group", .integer = &column->group },
		{ "style", .text = &style },
		{ "warn", .number = &column->warn },
		{ "crit", .number = &column->crit },
		{ "max", .number = &column->max },
		{ "priority", .integer = &column->priority },
		{ 0 },
	};
	int sources = 0, status = node_read_fields(node, "a column", fields, err);

	if (status)
		return status;
	for (size_t i = 0; i < ARRAY_SIZE(view_source_keys); i++) {
		const struct node *found = node_get(node, view_source_keys[i]);

		if (found) {
			*source = found;
			column->source = i;
			sources++;
		}
	}
	if (sources != 1)
		return node_fail(node, err,
				 "a column takes one of 'metric', 'event' and 'formula'");
	if (column->source == COLUMN_FORMULA && !column->name)
		return node_fail(node, err, "a column with a formula needs a 'name'");
	if (column->group < 0 || (column->group && column->source != COLUMN_EVENT))
		return node_fail(node_get(node, "group"), err,
				 "'group' takes a number above 0, and only on an event");
	if (column->max <= 0)
		return node_fail(node_get(node, "max"), err, "'max' must be above 0");
	return style ? read_style(node_get(node, "style"), &column->style, err) : 0;
}

static int read_column(struct pass *pass, struct view_pane *pane, const struct node *node)
{
	struct view_column column = view_column_default(COLUMN_METRIC, NULL, node->text);
	const struct node *source = node;
	int status = 0;

	if (pane->column_count == VIEW_MAX_COLUMNS)
		return node_fail(node, pass->err, "past the limit of %d columns", VIEW_MAX_COLUMNS);
	if (node->kind != NODE_TEXT)
		status = read_column_fields(node, &column, &source, pass->err);
	if (status)
		return status;
	column.name = column.name && *column.name ? column.name : column.text;
	if (column.source == COLUMN_METRIC && row_kind_find_detail(pane->kind, column.text) &&
	    !profile_find_metric(pass->scope->profile, column.text)) {
		view_add_key(pass->view, pane, &column);
		return 0;
	}
	if ((status = check_source(pass, source, column.source)))
		return status;
	if (view_find_column(pane, column.name))
		return node_fail(node, pass->err, "a second column '%s'; give it another 'name'",
				 column.name);
	view_add_column(pass->view, pane, &column);
	return 0;
}

/* Only once all the columns are there, since a formula can name any of them. */
static int check_formulas(struct pass *pass, const struct view_pane *pane, const struct node *list)
{
	int status = 0;

	pass->pane = pane;
	for (size_t i = 0; i < node_count(list) && !status; i++) {
		const struct node *formula = node_get(node_at(list, i), "formula");

		if (!formula)
			continue;
		pass->column = view_find_column(pane, node_get(node_at(list, i), "name")->text);
		status = check_formula(pass, formula);
	}
	pass->column = NULL;
	return status;
}

/* A cycle among columns, or too many events, shows only once everything is written out. */
static int check_pane(struct pass *pass, const struct view_pane *pane, const struct node *node)
{
	const struct node *more = node_get(node, "add_columns");
	struct query *query = NULL;
	struct error cause;
	int status = check_formulas(pass, pane, node_get(node, "columns"));

	status = status ?: check_formulas(pass, pane, more);
	if (!status && query_build(pass->scope->profile, pass->view, NULL, &query, &cause))
		return node_fail(node, pass->err, "%s", cause.text);
	query_free(query);
	return status;
}

static int read_kind(struct pass *pass, const struct node *node, enum pane_kind *kind)
{
	struct nearest nearest = { .typo = node->text };

	if (!row_kind_parse(node->text, kind)) {
		for (int other = 0; other < PANE_KIND_COUNT; other++)
			if (!row_kind_is(other, ROW_STREAM))
				nearest_offer(&nearest, row_kinds[other].name);
		return node_fail(node, pass->err, "unknown pane kind '%s'%s", node->text,
				 nearest.count ? nearest_hint(&nearest) : "; see --pane in --help");
	}
	if (pass->kinds & (1U << *kind))
		return node_fail(node, pass->err, "a second '%s' pane; a view has one of a kind",
				 node->text);
	pass->kinds |= 1U << *kind;
	return 0;
}

static int read_sort(struct pass *pass, struct view_pane *pane, const struct node *node)
{
	struct nearest nearest = { .typo = node->text };

	pane->sort = arena_strdup(&pass->view->arena, node->text);
	if (view_find_column(pane, node->text))
		return 0;
	for (size_t i = 0; i < pane->column_count; i++)
		nearest_offer(&nearest, pane->columns[i].name);
	return node_fail(node, pass->err, "no column '%s' in this pane to sort by%s", node->text,
			 nearest_hint(&nearest));
}

static int read_verdicts(struct pass *pass, struct view_pane *pane, const struct node *list)
{
	const struct profile *profile = pass->scope->profile;

	pane->verdict_count = 0;
	for (size_t i = 0; i < node_count(list); i++) {
		const struct node *node = node_at(list, i);
		struct nearest nearest = { .typo = node->text };
		bool known = pass->built_in;

		if (node->kind != NODE_TEXT)
			return node_fail(node, pass->err, "'verdicts' takes a list of labels");
		for (size_t j = 0; j < profile->verdict_count; j++) {
			known |= strcmp(profile->verdicts[j].label, node->text) == 0;
			nearest_offer(&nearest, profile->verdicts[j].label);
		}
		if (!known && nearest.count)
			return node_fail(node, pass->err, "unknown verdict '%s'%s", node->text,
					 nearest_hint(&nearest));
		view_add_verdict(pass->view, pane, node->text);
	}
	return 0;
}

static void add_roots(struct pass *pass, struct view_pane *pane)
{
	const struct profile *profile = pass->scope->profile;

	for (const struct profile_metric *metric = profile->metrics;
	     metric < profile->metrics + profile->metric_count; metric++) {
		struct view_column column =
			view_column_default(COLUMN_METRIC, metric->name, metric->name);

		if (metric->root && metric->formula && !view_find_column(pane, metric->name))
			view_add_column(pass->view, pane, &column);
	}
}

/* What the file leaves out stays as the extended view's pane of that kind has it. */
static int read_pane(struct pass *pass, const struct node *node)
{
	const struct node *columns = NULL, *more = NULL, *verdicts = NULL;
	const char *kind_name = NULL, *sort = NULL;
	bool optional = false, roots = false;
	const struct field fields[] = {
		{ "kind", .text = &kind_name },	   { "columns", .any = &columns },
		{ "add_columns", .any = &more },   { "sort", .text = &sort },
		{ "optional", .flag = &optional }, { "verdicts", .any = &verdicts },
		{ "tree_roots", .flag = &roots },  { 0 },
	};
	int status = node_read_fields(node, "a pane", fields, pass->err);
	struct view_pane *pane;
	enum pane_kind kind;

	if (!status && !kind_name)
		return node_fail(node, pass->err, "a pane needs a 'kind'");
	if (status || (status = read_kind(pass, node_get(node, "kind"), &kind)))
		return status;
	pane = view_find_pane(pass->view, kind) ?: view_add_pane(pass->view, kind);
	if (node_get(node, "optional"))
		pane->optional = optional;
	if (columns) {
		pane->column_count = pane->key_count = pane->verdict_count = 0;
		pane->sort = NULL;
	}
	for (size_t i = 0; i < node_count(columns) && !status; i++)
		status = read_column(pass, pane, node_at(columns, i));
	for (size_t i = 0; i < node_count(more) && !status; i++)
		status = read_column(pass, pane, node_at(more, i));
	if (!status && roots)
		add_roots(pass, pane);
	if (!status && verdicts)
		status = read_verdicts(pass, pane, verdicts);
	if (!status && !pane->column_count && pane->key_count)
		view_add_default_column(pass->view, pane);
	if (!status && !pane->column_count)
		return node_fail(node, pass->err, "a pane needs 'columns'");
	if (!status && !pass->built_in)
		status = check_pane(pass, pane, node);
	return status || !sort ? status : read_sort(pass, pane, node_get(node, "sort"));
}

static int read_layer(struct pass *pass, const struct node *root)
{
	const struct node *panes = NULL, *elsewhere;
	const char *text;
	int order;
	const struct field fields[] = {
		{ "version", .any = &elsewhere },
		{ "name", .text = &text },
		{ "about", .text = &text },
		{ "extends", .any = &elsewhere },
		{ "order", .integer = &order },
		{ "panes", .any = &panes },
		{ 0 },
	};
	int status = node_read_fields(root, "a view", fields, pass->err);

	for (size_t i = 0; i < node_count(panes) && !status; i++)
		status = read_pane(pass, node_at(panes, i));
	if (!status && !pass->view->pane_count)
		return node_fail(root, pass->err, "a view needs 'panes'");
	return status;
}

int view_from_chain(const struct chain *chain, const struct view_scope *scope, struct view **out,
		    struct error *err)
{
	struct view *view = view_new();
	int status = 0;

	view->name = arena_strdup(&view->arena, chain->layers[0].source.name);
	view->about = arena_strdup(&view->arena, chain_text(chain, "about") ?: "");
	for (size_t i = chain->count; i-- && !status;) {
		const struct layer *layer = &chain->layers[i];
		struct pass pass = { scope, view, layer->source.built_in != NULL, .err = err };

		status = read_layer(&pass, layer->root);
	}
	if (status)
		view_free(view);
	else
		*out = view;
	return status;
}
