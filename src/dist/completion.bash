# shellcheck shell=bash
# Options and names come from pmtop itself, so they include the user's own profiles and views.

_pmtop_names() {
	"$1" --list "$2" 2>/dev/null | cut -d' ' -f1
}

# Offers the names on standard input that begin with $1, each after $2. compgen -W would expand
# them, and they come from files; for the same reason they are quoted.
_pmtop_offer() {
	local name
	while IFS= read -r name; do
		[[ $name == "$1"* ]] && printf -v name %q "$name" && COMPREPLY+=("$2$name")
	done
}

_pmtop() {
	# shellcheck disable=SC2034 # _init_completion sets words and cword.
	local cur prev words cword split i names
	_init_completion -s -n : || return

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	case $prev in
	--format) names=$(printf '%s\n' text csv json prometheus folded pprof html) ;;
	--list) names=$(printf '%s\n' events metrics profiles views pmus) ;;
	--pane) names=$(printf '%s\n' cpu task cgroup function stack line uncore gpu engine gpu_task) ;;
	--group-by) names=$(printf '%s\n' comm user parent) ;;
	-e) names=$(_pmtop_names "$1" events) ;;
	-M | --sort) names=$(_pmtop_names "$1" metrics) ;;
	--profile | --view)
		names=$(_pmtop_names "$1" "${prev#--}s")
		[[ $cur == [.~]* || $cur == */* ]] && _filedir 'y?(a)ml'
		;;
	--check) _filedir 'y?(a)ml' ;;
	-o | --record | --replay | --diff | --import-papi | --import-perf) _filedir ;;
	--sysfs | --procfs) _filedir -d ;;
	-p | -t) names=$(cd /proc && printf '%s\n' [0-9]*) ;;
	-u) names=$(compgen -u) ;;
	-[ndIxCGFcDr] | --top | --cpu | --control | --filter | --keep | --from | --to) ;;
	--bench | --warmup | --fail-if) ;;
	*) $split || names=$("$1" --help | grep -oE -- '(^|[ ,])--?[a-zA-Z][a-z-]*' | tr -d ' ,') ;;
	esac
	[[ $names ]] && _pmtop_offer "${cur##*,}" "${cur%"${cur##*,}"}" <<<"$names"
	__ltrim_colon_completions "$cur"
}

complete -F _pmtop pmtop
