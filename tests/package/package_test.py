"""stackrace as other projects get it: installed, from an archive, or fetched with git."""

import json
import os
import shlex
import shutil
import sys
import tarfile
from pathlib import Path

import manual

import support

CC = Path(os.environ.get("CC", "clang"))
CMAKE = Path(os.environ.get("CMAKE") or shutil.which("cmake"))
EXAMPLE = support.SOURCE / "example"


class Project(manual.TestCase):
    def run_tool(self, *command, code=0, **options):
        result = support.execute(*command, **options)
        self.assertEqual(result.returncode, code, f"{command}\n{result.stdout}\n{result.stderr}")
        return result.stdout

    def copy_example(self, source):
        if not (support.BUILD / "fuzz").is_dir():
            support.skip("the example's fuzz targets need clang with libFuzzer")
        folder = self.temporary_directory()
        for path in filter(Path.is_file, source.iterdir()):
            (folder / path.name).write_bytes(path.read_bytes())
        return folder

    def configure(self, project, *options):
        cxx = support.need_program(str(CC.with_name(CC.name.replace("clang", "clang++"))))
        compilers = (f"-DCMAKE_C_COMPILER={CC}", f"-DCMAKE_CXX_COMPILER={cxx}")
        python = f"-DPython3_EXECUTABLE={self.python_with_headers()}"
        # Unoptimised, since compiling is most of what these tests cost.
        quick = ("-GNinja", "-DCMAKE_BUILD_TYPE=Debug")
        self.run_tool(CMAKE, "-Bbuild", *quick, *compilers, python, *options, cwd=project)

    def python_with_headers(self):
        usable = [p.path for p in support.pythons() if p.has_headers() and not p.free_threaded]
        if not usable:
            support.skip("no Python has its headers: install python3-dev")
        return sys.executable if sys.executable in usable else usable[0]

    def assert_tells_of_the_stale_cache(self, story):
        self.assertRegex(story, r"unwinder example\. Reachable")
        self.assertRegex(story, r"code \w+ is freed")
        self.assertRegex(story, r"\nCause: .*\bcode\b")
        self.assertRegex(story, r"made in \S*Unwinder::find_code at .*/unwinder\.cpp:\d+")


class Installed(Project):
    def install(self):
        """Moves the package afterwards, as whoever unpacks an archive does."""
        first, second = self.temporary_directory() / "a", self.temporary_directory() / "b"
        self.run_tool(CMAKE, "--install", support.BUILD, "--prefix", first)
        return first.rename(second)

    def test_the_tutorial(self):
        if not (support.BUILD / "fuzz").is_dir():
            support.skip("the example's fuzz targets need clang with libFuzzer")
        support.need_program("rustc")
        folder = self.make_checkout()
        commands = manual.find_commands(support.SOURCE / "docs/adding-an-unwinder.md")
        outputs = self.run_commands(commands, folder)
        self.assert_tells_of_the_stale_cache(outputs["build/example replay findings/stale-*.case"])
        gate = outputs["ctest --test-dir build --verbose"]
        self.assertRegex(gate, r"fixed +\S+: stale")
        self.assertIn("0 tests failed out of 3", gate)

        cases = [case.read_text() for case in folder.glob("mine/in_process/findings/*.case")]
        bugs = {("\nrun " in case, "pthreads=reused" in case) for case in cases}
        self.assertLessEqual({(True, False), (False, True)}, bugs)

        panic = r"panic at unwinder.rs:\d+ in .*unwinder::Target"
        self.assertRegex(outputs["build/rust-example fuzz code"], panic)
        self.check_rust_coverage_and_fix(folder / "mine/rust")

    def check_rust_coverage_and_fix(self, project):
        start = support.execute(project / "build/rust-example-fuzz/code", "-runs=0")
        self.assertRegex(start.stderr, r"\(\d{2,} inline 8-bit counters\)")
        source = project / "unwinder.rs"
        fixed = source.read_text().replace("[0; 2]; //", "[0; 4]; //").replace("u16::", "u32::")
        source.write_text(fixed)
        self.run_tool(CMAKE, "--build", "build", cwd=project)
        self.run_tool("build/rust-example", "fuzz", "code", "--runs", "3000", cwd=project)

    def test_the_command_finds_its_helpers_and_data(self):
        prefix, folder = self.install(), self.temporary_directory()
        for arguments in (
            ("fuzz", "code", "--runs", "50"),
            ("regress", "--effort", "0", "--sanitizer", "none", "--python", "3.13"),
            ("scenario", "lazy-frame-fields"),
        ):
            with self.subTest(arguments):
                self.run_tool(prefix / "bin/stackrace", *arguments, cwd=folder)

    def test_pkg_config_links_the_core_and_an_adapter(self):
        prefix, folder = self.install(), self.temporary_directory()
        (folder / "prefix").symlink_to(prefix)  # pkg-config's own quoting mangles accents
        environment = os.environ | {"PKG_CONFIG_PATH": "prefix/lib/pkgconfig"}
        for package, source in (
            ("stackrace", "tests/package/use_core.c"),
            ("stackrace-harness", "tests/adapter/faulty.c"),
        ):
            query = ("pkg-config", "--cflags", "--libs", package)
            flags = shlex.split(self.run_tool(*query, cwd=folder, env=environment))
            self.run_tool(CC, support.SOURCE / source, *flags, "-o", package, cwd=folder)
        self.run_tool(folder / "stackrace")
        case = support.SOURCE / "corpus/regressions/code-address-reuse.case"
        story = self.run_tool(folder / "stackrace-harness", "replay", case)
        self.assertIn("unwinder faulty", story)

    def test_the_shipped_core_has_no_switches_and_no_harness(self):
        symbols = self.run_tool("nm", self.install() / "lib/libstackrace_unwind.a")
        self.assertIn(" T sr_unwinder_sample", symbols)
        self.assertNotRegex(symbols, r"sr_bugs|sr_model|sr_oracle|__asan")

    def test_the_archive_holds_what_is_installed(self):
        prefix, folder = self.install(), self.temporary_directory()
        self.run_tool(CMAKE.with_name("cpack"), "-B", folder, cwd=support.BUILD)
        (archive,) = folder.glob("stackrace-*.tar.gz")
        with tarfile.open(archive) as members:
            packed = {member.name.partition("/")[2] for member in members if member.isfile()}
        installed = {str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()}
        self.assertEqual(packed, installed)


class Fetched(Project):
    def publish(self):
        """A repository of the sources as they are now, since the checkout may be none."""
        repository = self.temporary_directory() / "stackrace.git"
        git = (support.need_program("git"), "--git-dir", repository)
        author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        self.run_tool(*git, "init", "--bare", "--initial-branch", "main")
        self.run_tool(*git, "--work-tree", ".", "add", ".", cwd=support.SOURCE)
        self.run_tool(*git, *author, "--work-tree", ".", "commit", "-m.", cwd=support.SOURCE)
        return repository.as_uri()

    def test_the_example_builds_from_a_git_url_and_finds_its_bug(self):
        project = self.copy_example(EXAMPLE)
        self.configure(project, f"-DSTACKRACE_GIT={self.publish()}")
        self.run_tool(
            CMAKE, "--build", "build", "--target", "example", "example-fuzz-race", cwd=project
        )
        fuzz = ("build/example", "fuzz", "race", "--runs", "20000", "--accept", "accepted.txt")
        (finding,) = json.loads(self.run_tool(*fuzz, "--json", code=1, cwd=project))["findings"]
        story = self.run_tool("build/example", "replay", finding["case"], code=1, cwd=project)
        self.assert_tells_of_the_stale_cache(story)


if __name__ == "__main__":
    support.main()
