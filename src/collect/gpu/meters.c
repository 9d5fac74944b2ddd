#include "collect/gpu/meters.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "pmu/encoding.h"
#include "pmu/terms.h"
#include "sys/clock.h"
#include "sys/fs.h"
#include "sys/perf.h"

struct gpu_meter {
	char engine[GPU_NAME_SIZE];
	enum builtin_id id;
	enum meter_rule rule;
	double scale; /* to ns, MHz or joules */
	const char *remark;
	int fd, total_fd;	    /* or -1 */
	struct plan_access failure; /* with a reason: why it is not open */
	bool primed, went_back;
	uint64_t count, total, running_ns;
};

/* 0 for a unit that makes no sense under the rule. */
static double unit_factor(enum meter_rule rule, const char *unit)
{
	static const struct {
		enum meter_rule rule;
		const char *unit;
		double factor;
	} units[] = {
		{ METER_TIME, "ns", 1 },
		{ METER_TIME, "us", 1e3 },
		{ METER_TIME, "ms", 1e6 },
		{ METER_TIME, "s", 1e9 },
		{ METER_MHZ_SECONDS, "M", 1 },
		{ METER_MHZ_SECONDS, "MHz", 1 },
		{ METER_MHZ_SECONDS, "kHz", 1e-3 },
		{ METER_MHZ_SECONDS, "Hz", 1e-6 },
		{ METER_JOULES, "Joules", 1 },
	};

	if (!unit || rule == METER_COUNT || rule == METER_TICKS)
		return 1;
	if (rule == METER_MHZ_PER_READ)
		rule = METER_MHZ_SECONDS;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (units[i].rule == rule && strcasecmp(units[i].unit, unit) == 0)
			return units[i].factor;
	return 0;
}

/* Reads sysfs afresh: a PMU's type changes when its driver is bound again. */
static int encode_event(const struct meter_spec *spec, const char *event, struct target *target,
			int *cpu, struct error *err)
{
	struct pmu pmu = { .name = spec->pmu, .family = spec->pmu, .class = PMU_DEVICE };
	char text[SPEC_MAX_LENGTH + 1];
	struct cpuset cpus;
	struct terms terms;
	int64_t type;
	int status;

	if (!fs_exists(FS_SYS, PMU_FOLDER "/%s/events/%s", spec->pmu, event))
		return -ENOENT;
	if (fs_read_i64(FS_SYS, &type, PMU_FOLDER "/%s/type", spec->pmu))
		return error_set(err, EINVAL, "the PMU's type in sysfs is not a number");
	pmu_read_cpus(&pmu, &cpus);
	*cpu = cpuset_next(&cpus, -1);
	*target = (struct target){ .pmu = &pmu, .encoding.type = (uint32_t)type, .scale = 1 };
	snprintf(text, sizeof(text), spec->terms ? "%s,%s" : "%s", event, spec->terms);
	status = spec_parse_terms(text, &terms, err);
	if (!status)
		status = terms_encode(&terms, target, true, err);
	target->pmu = NULL;
	fs_names_free(&pmu.aliases);
	return status;
}

/* Returns the descriptor or -errno. A leader starts disabled. */
static int open_event(const struct meter_spec *spec, const char *event, int leader_fd,
		      struct target *target, struct error *err)
{
	struct perf_event_attr attr;
	int cpu = 0, fd = encode_event(spec, event, target, &cpu, err);

	if (fd < 0)
		return fd;
	attr = encoding_to_attr(&target->encoding);
	attr.disabled = leader_fd < 0;
	fd = perf_open(&attr, target->encoding.config[3], -1, cpu, leader_fd);
	return fd < 0 ? error_set(err, -fd, "%s", strerror(-fd)) : fd;
}

static void close_meter(struct gpu_meter *meter)
{
	if (meter->total_fd >= 0)
		perf_close(meter->total_fd);
	if (meter->fd >= 0)
		perf_close(meter->fd);
	meter->fd = meter->total_fd = -1;
}

static struct plan_access explain_failure(const struct gpu *gpu, const struct meter_spec *spec,
					  int status, const struct error *err)
{
	bool denied = status == -EACCES || status == -EPERM;

	if ((denied || status == -ENOSYS) && gpu->wants->perf.state != VALUE_EXACT)
		return gpu->wants->perf;
	return (struct plan_access){ denied ? VALUE_DENIED : VALUE_UNSUPPORTED,
				     text_internf("%s/%s/: %s", spec->pmu, spec->event,
						  err->text) };
}

static int open_meter(const struct meter_spec *spec, struct gpu_meter *meter, struct error *err)
{
	struct target event = { 0 }, total;
	const char *unit;

	meter->fd = open_event(spec, spec->event, -1, &event, err);
	if (meter->fd < 0)
		return meter->fd;
	if (spec->total_event) {
		meter->total_fd = open_event(spec, spec->total_event, meter->fd, &total, err);
		if (meter->total_fd < 0)
			return meter->total_fd;
	}
	unit = event.unit ? event.unit : spec->default_unit;
	meter->scale = event.scale * unit_factor(spec->rule, unit);
	if (meter->scale <= 0)
		return error_set(err, EDOM, "unexpected unit '%s'", unit ? unit : "");
	return perf_enable(meter->fd, true);
}

int gpu_meter_add(struct gpu *gpu, const struct meter_spec *spec)
{
	struct gpu_meter meter = {
		.id = spec->id, .rule = spec->rule, .remark = spec->remark, .fd = -1, .total_fd = -1
	};
	struct error err = { "it does not start" };
	int status = open_meter(spec, &meter, &err);

	if (status) {
		close_meter(&meter);
		meter.failure = explain_failure(gpu, spec, status, &err);
	}
	if (status == -ENOENT && spec->may_be_missing)
		return status;
	gpu_copy_name(meter.engine, spec->engine ? spec->engine : "");
	*ARRAY_PUSH(gpu->meters, gpu->meter_count) = meter;
	return status;
}

void gpu_meter_add_rapl(struct gpu *gpu)
{
	struct meter_spec spec = {
		.pmu = "power",
		.event = "energy-gpu",
		.id = BUILTIN_GPU_WATTS,
		.rule = METER_JOULES,
		.may_be_missing = true,
	};

	if (gpu_needs(gpu, BUILTIN_GPU_WATTS) || gpu_needs(gpu, BUILTIN_GPU_JOULES))
		gpu_meter_add(gpu, &spec);
}

bool gpu_meters_have_pmu(struct gpu *gpu)
{
	gpu->fault = (struct plan_access){ 0 };
	if (!gpu->pmu[0]) {
		gpu->fault.state = VALUE_UNSUPPORTED;
		gpu->fault.reason =
			text_internf("the kernel has no %s PMU for this GPU", gpu->driver);
	}
	return gpu->pmu[0];
}

/* Rates rest on the event's own time, so a delay between two reads bends nothing. */
static double apply_rule(const struct gpu_meter *before, const struct gpu_meter *now,
			 uint64_t span_ns)
{
	double increase = now->count > before->count ? (double)(now->count - before->count) : 0;
	double per_ns = increase * now->scale / (double)(now->running_ns - before->running_ns);

	switch (now->rule) {
	case METER_TIME:
		return fmin(per_ns, 1) * span_ns;
	case METER_COUNT:
		return per_ns * span_ns;
	case METER_MHZ_PER_READ:
		return increase * now->scale;
	case METER_TICKS:
		if (now->total <= before->total)
			return NAN;
		return fmin(increase / (double)(now->total - before->total), 1) * span_ns;
	default:
		return per_ns * NS_PER_S;
	}
}

/* The meter's figure in its builtin's unit; without one, the result has a reason. */
static struct plan_access read_meter(struct gpu *gpu, struct gpu_meter *meter, double *number)
{
	struct gpu_meter before = *meter;
	struct perf_group_values values = { 0 };

	if (meter->failure.reason)
		return meter->failure;
	if (perf_read_group(meter->fd, &values) ||
	    (meter->primed && values.running_ns <= meter->running_ns)) {
		gpu->restart = true;
		return (struct plan_access){ VALUE_OFFLINE,
					     text_intern("the PMU stopped counting") };
	}
	meter->count = values.values[0];
	meter->total = values.values[1];
	meter->running_ns = values.running_ns;
	meter->primed = true;
	meter->went_back = meter->count < before.count;
	if (!before.primed || meter->went_back || before.went_back)
		return (struct plan_access){ VALUE_NOT_COUNTED, gpu_reason_first_reading() };
	*number = apply_rule(&before, meter, gpu->span_ns);
	if (isnan(*number))
		return (struct plan_access){ VALUE_UNDEFINED,
					     text_intern("the GPU's clock did not advance") };
	return (struct plan_access){ 0 };
}

/* i915 looks at these 200 times a second, and xe at its frequency once for each read. */
static const char *why_estimated(const struct gpu_meter *meter)
{
	if (meter->rule == METER_MHZ_PER_READ)
		return gpu_reason_instant(meter->id);
	return meter->rule == METER_MHZ_SECONDS || meter->id == BUILTIN_GPU_WAIT_NS ||
			       meter->id == BUILTIN_GPU_SEMA_NS ||
			       meter->id == BUILTIN_GPU_QUEUED_NS
		       ? text_intern("sampled by the driver at 200 Hz")
		       : NULL;
}

struct mean {
	const char *estimate;
	double sum;
	unsigned count;
	const char *remark;
};

static void set_means(struct gpu *gpu, const struct mean means[BUILTIN_COUNT])
{
	for (enum builtin_id id = 0; id < BUILTIN_COUNT; id++) {
		const struct mean *mean = &means[id];

		if (mean->count == 0)
			continue;
		if (id == BUILTIN_GPU_WATTS)
			gpu_set_watts(gpu, mean->sum, NULL);
		else
			gpu_row_set(&gpu->row, id, mean->sum / mean->count, mean->estimate);
		if (mean->remark)
			gpu->row.readings[id].reason = mean->remark;
		else if (mean->count > 1)
			gpu->row.readings[id].reason =
				text_internf("the mean of %u GTs", mean->count);
	}
}

void gpu_meters_read(struct gpu *gpu)
{
	struct mean means[BUILTIN_COUNT] = { 0 };

	for (size_t i = 0; i < gpu->meter_count; i++) {
		struct gpu_meter *meter = &gpu->meters[i];
		struct gpu_row *row = meter->engine[0] ? gpu_engine(gpu, meter->engine) : &gpu->row;
		double number = 0;
		struct plan_access missing = read_meter(gpu, meter, &number);

		if (meter->id == BUILTIN_GPU_BUSY_NS && !meter->failure.reason)
			gpu->engines_complete = true;
		if (missing.reason) {
			gpu_row_miss(row, meter->id, missing.state, missing.reason);
			if (meter->rule == METER_JOULES)
				gpu_row_miss(row, BUILTIN_GPU_JOULES, missing.state,
					     missing.reason);
		} else if (meter->engine[0]) {
			gpu_row_set(row, meter->id, number, why_estimated(meter));
		} else {
			means[meter->id].sum += number;
			means[meter->id].count++;
			means[meter->id].estimate = why_estimated(meter);
			means[meter->id].remark = meter->remark;
		}
	}
	set_means(gpu, means);
}

void gpu_meters_close(struct gpu *gpu)
{
	for (size_t i = 0; i < gpu->meter_count; i++)
		close_meter(&gpu->meters[i]);
	free(gpu->meters);
	gpu->meters = NULL;
	gpu->meter_count = 0;
}
