# Sourced by the other scripts. Makes .venv, and installs into it when the
# requirements or their exact versions have changed.

find_python() {
    version_check='import sys; sys.exit(sys.version_info < (3, 11))'
    for candidate in "${PYTHON:-python3}" python3.13 python3.12 python3.11 python; do
        if "$candidate" -c "$version_check" 2>/dev/null; then
            echo "$candidate"
            return
        fi
    done
    echo "MemoryHub needs Python 3.11 or newer." \
        "Install it, or set PYTHON to its path." >&2
    return 1
}

install_requirements() {
    if [ ! -x .venv/bin/pip ]; then
        python=$(find_python)
        "$python" -m venv .venv
    fi
    stamp=".venv/installed-$1"
    wanted=$(cat constraints.txt requirements.txt "$1" | cksum)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing $1 into .venv. This takes a minute or two, once." >&2
        .venv/bin/python -m pip install --quiet --disable-pip-version-check \
            --constraint constraints.txt --requirement "$1" >&2
        echo "$wanted" > "$stamp"
    fi
}

# The JavaScript clients that tests/node runs. Without them, its tests are skipped.
install_node_packages() {
    command -v npm >/dev/null || return 0
    stamp=tests/node/node_modules/.installed
    wanted=$(cksum < tests/node/package-lock.json)
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing the JavaScript clients into tests/node, once." >&2
        (cd tests/node && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error) >&2
        echo "$wanted" > "$stamp"
    fi
}
