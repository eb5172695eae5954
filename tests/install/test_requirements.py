"""Reading what is to be installed."""

import pytest
from support import resources

pytestmark = pytest.mark.standard


def run(box, script):
    box.write("a dir/setup.py")
    head = "\n        from pathlib import Path\n        from cudaop._install.requirements import Requirements, parse"
    box.python(head + script, resources.venv("wheel-tools", "build", "wheel"))


def test_the_forms_that_pip_takes(box):
    box.write("more/inner.txt", "-f .\n-c limits.txt\n-e './a dir'\nskipped; python_version < '3'")
    box.write(
        "list.txt",
        "--extra-index-url=https://${NAME}/x\n-rmore/inner.txt # why\nA_b[y,x]>=1 --hash=sha256:0",
    )
    box.env.update(NAME="host.invalid", PIP_FIND_LINKS="")
    run(
        box,
        """
        read = Requirements()
        read.read(Path("list.txt"))
        folder, named = read.wanted
        assert (folder.folder, folder.editable) == (Path("a dir").resolve(), True)
        assert (str(named), named.extras, named.hashes) == ("a-b>=1", "[x,y]", ("sha256:0",))
        assert read.constraints == [Path("more/limits.txt").absolute()]
        assert read.pip_variables == {"PIP_EXTRA_INDEX_URL": "https://host.invalid/x", "PIP_FIND_LINKS": Path("more").absolute().as_uri()}
        assert parse("./a dir[test]").extras == "[test]"
        assert parse("x @ " + Path("a dir").resolve().as_uri()).folder == folder.folder
        assert str(parse("git+https://me:secret@host.invalid/x@v1")) == "git+https://host.invalid/x@v1"
        Path("loop.txt").write_text("-r loop.txt")
        raises(cudaop.InputError, "includes itself", read.read, Path("loop.txt"))
        """,
    )


def test_any_text_is_read_or_refused(box):
    run(
        box,
        r"""
        import random
        dice = random.Random(27)
        parts = ["a", "1", "-r", "-e", "-f", "--hash", "./a dir", "git+", "file://", "os_name", *" \n\r\t\0\\'\"[]<=>;@#/.-é"]
        outcomes = set()
        for _ in range(3000):
            Path("list.txt").write_text("".join(dice.choices(parts, k=dice.randrange(8))))
            read = Requirements()
            try:
                read.read(Path("list.txt"))
            except cudaop.InputError as error:
                assert error.fix
                outcomes.add("refused")
            else:
                assert all(one.name or one.folder or one.url for one in read.wanted)
                outcomes.add(len(read.wanted))
        assert outcomes >= {"refused", 0, 1}
        """,
    )
