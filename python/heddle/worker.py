"""What a call's task runs. The job carries this text, so a node needs no `heddle` package.

It writes its job's mark on standard output, reads the call from standard input, and then writes
one line of base64 with the outcome. All that the call prints goes to standard error.
"""

import binascii
import marshal
import os
import sys


def take_streams() -> tuple[int, int]:
    """Moves input and output out of the reach of the call, and of any program that it starts."""
    sys.stdout.flush()
    source, sink = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    return source, sink


def call(source: int) -> bytes:
    with open(source, "rb") as stream:
        version, executable, path, sources, pickled = marshal.loads(stream.read())
    if version != sys.version_info[:2]:
        raise RuntimeError(
            f"the caller has Python {version[0]}.{version[1]}, but {sys.executable} on the node is "
            f"{sys.version.split()[0]}; give the Executor a `python` of the caller's version"
        )
    sys.path[:] = path if executable == sys.executable else sys.path + path
    import linecache

    import cloudpickle

    for name, lines in sources.items():
        linecache.cache[name] = (0, None, lines, name)
    function, args, kwargs = cloudpickle.loads(pickled)
    del pickled
    result = function(*args, **kwargs)
    try:
        return bytes(cloudpickle.dumps(result))
    except Exception as error:
        error.add_note("The call returned, but its result cannot be pickled.")
        raise


def describe(error: BaseException) -> tuple[bytes, str]:
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    sys.stderr.write(text)
    try:
        import cloudpickle

        return cloudpickle.dumps(error), text
    except Exception:
        return b"", text


def main() -> None:
    pid = os.getpid()
    source, sink = take_streams()
    os.write(sink, f"\n{sys.argv.pop()}\n".encode())
    try:
        pickled, traceback = call(source), None
    except BaseException as error:
        if os.getpid() != pid:
            raise
        pickled, traceback = describe(error)
    if os.getpid() == pid:  # A child that the call forked has no say.
        with open(sink, "wb") as stream:
            stream.write(binascii.b2a_base64(marshal.dumps((pickled, traceback))))
    sys.exit(0 if traceback is None else 1)


if __name__ == "__main__":
    main()
