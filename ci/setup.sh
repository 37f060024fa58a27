# shellcheck shell=bash
# The set-up that ci/quickstart and ci/check share.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
packages=(gcc libc6-dev make autoconf automake pkg-config python3 check liburing-dev libcjson-dev
	libxxhash-dev libssl-dev libcurl4-openssl-dev libcsv-dev libnuma-dev)

# Installs those of the named Debian packages that are missing, or lists them and fails.
install_packages() {
	local package missing=() as_root=()

	for package; do
		[[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *' installed' ]] ||
			missing+=("$package")
	done
	((${#missing[@]})) || return 0
	((EUID == 0)) || as_root=(sudo -n)
	if ! command -v apt-get >/dev/null || ! "${as_root[@]}" true 2>/dev/null; then
		echo "These packages are needed (by Debian's names): ${missing[*]}" >&2
		if command -v apt-get >/dev/null; then
			echo "Install them with: sudo apt-get install ${missing[*]}" >&2
		fi
		return 1
	fi
	echo "Installing: ${missing[*]}" >&2
	"${as_root[@]}" apt-get update -qq
	"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Whatever package manager supplied them.
has_build_tools() {
	local program

	for program in cc make autoreconf automake pkg-config python3; do
		command -v "$program" >/dev/null || return 1
	done
	pkg-config --exists check liburing libcjson libxxhash libcrypto libcurl numa &&
		echo '#include <csv.h>' | cc -E - >/dev/null 2>&1
}

# CONFIGURE_FLAGS holds further words for configure.
configure_and_make() {
	local flags

	[[ -x $root/configure ]] || autoreconf --install "$root" || return
	read -ra flags <<<"${CONFIGURE_FLAGS-}"
	if [[ ! -f $build/Makefile || ${#flags[@]} -gt 0 ]]; then
		(cd "$build" && ../configure --quiet "${flags[@]}") || return
	fi
	make -s -C "$build" -j"$(nproc)" V=0
}

# Reads a build's log, and shows one line. On a terminal, that line counts the compiled files.
show_progress() {
	local step compiled=0

	printf 'Building in %s' "$build"
	while read -r step _; do
		if [[ $step == CC && -t 1 ]]; then
			# Line wrapping is off, so that a narrow window does not scroll.
			printf '\r\033[?7lBuilding in %s: %d files compiled\033[?7h' "$build" $((++compiled))
		fi
	done
	echo
}

build_moecheck() {
	local log=$build/build.log

	if [[ $(uname -s) != Linux ]]; then
		echo "moecheck runs on Linux only" >&2
		exit 2
	fi
	has_build_tools || install_packages "${packages[@]}" || exit 2
	mkdir -p "$build"
	if ! (set -o pipefail && configure_and_make 2>&1 | tee "$log" | show_progress >&2); then
		grep -v '^  CC  ' "$log" >&2 || true
		echo "The build failed. Its log is $log" >&2
		exit 2
	fi
}
