# Sourced by the scripts that install Debian packages.

have() { command -v "$1" >/dev/null; }

# may_install holds for root, and for a CI job whose sudo needs no password.
may_install() {
	have apt-get && { [ "$(id -u)" = 0 ] || { [ -n "${CI:-}" ] && sudo -n true 2>/dev/null; }; }
}

as_root() {
	if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

# apt_install PACKAGE... installs the packages, or names them and exits.
apt_install() {
	[ $# -gt 0 ] || return 0
	if ! may_install; then
		echo "Install this first (the names are Debian's): $*" >&2
		exit 1
	fi
	echo "Installing $*" >&2
	# Otherwise PostgreSQL's package leaves a server running.
	local no_cluster=/etc/postgresql-common/createcluster.d/lockstep.conf status=0
	if [[ " $* " == *" postgresql "* ]]; then
		as_root mkdir -p "${no_cluster%/*}"
		echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
	fi
	as_root apt-get -qq update &&
		as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install "$@" >&2 || status=$?
	as_root rm -f "$no_cluster"
	return "$status"
}

have_postgres() {
	{ have initdb && have postgres; } || compgen -G '/usr/lib/postgresql/*/bin/postgres' >/dev/null
}
