SOURCE = '#include "a.h"\nint value(void) { return V; }'


def test_hits_misses_and_their_reasons(box):
    box.write("op.c", SOURCE)
    box.write("a.h", "#define V 1")
    command = ["compile", "gcc", "-c", "op.c"]
    for _ in range(3):
        box.cudaop(*command)
    box.write("a.h", "#define V 2")
    box.cudaop(*command)
    box.cudaop(*command, "-O2")
    box.cudaop(*command, "-save-temps")
    counts = box.json("cache", "stats")
    assert (counts["hits"], counts["misses"], counts["uncached"]) == (2, 3, 1)
    assert counts["miss_reasons"] == {"new": 1, "inputs": 1, "options": 1}
    assert "-save-temps" in "".join(counts["uncached_reasons"])
    assert "2 hits 3 misses 1: a header or a library changed" in box.cudaop("cache", "stats").text

    box.cudaop("cache", "stats", "--reset")
    assert box.json("cache", "stats")["hits"] == 0


def test_the_slowest_the_largest_and_the_time_saved(box):
    box.write(
        "hook",
        """
        case "$*" in
          *slow.c*) sleep 1.5 ;;
          *large.c*) perl -e '$x = "a" x $ARGV[0]; select undef, undef, undef, 0.3' 200000000 ;;
        esac
        """,
    )
    sources = [box.write(f"{name}.c", f"int {name};") for name in ("large", "slow", "small")]
    box.build("op", *sources)
    counts = box.json("cache", "stats")
    assert (counts["slowest"][0]["name"], counts["seconds_saved"]) == ("slow.c", 0)
    assert counts["largest"][0]["name"] == "large.c"
    assert 200e6 < counts["largest"][0]["peak_bytes"] < 500e6
    box.build("op", *sources)
    assert box.json("cache", "stats")["seconds_saved"] > 1.8
