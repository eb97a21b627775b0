"""stackrace as other projects get it: installed, from an archive, or fetched with git."""

import json
import os
import shlex
import shutil
import sys
import tarfile
from pathlib import Path

import support

CC = Path(os.environ.get("CC", "clang"))
CMAKE = Path(os.environ.get("CMAKE") or shutil.which("cmake"))
EXAMPLE = support.SOURCE / "example"


class Project(support.TestCase):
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

    def assert_fuzzing_finds_the_stale_cache(self, project):
        """The tutorial's first command."""
        command = ("build/example", "fuzz", "race", "--runs", "20000", "--accept", "accepted.txt")
        summary = json.loads(self.run_tool(*command, "--json", code=1, cwd=project))
        (finding,) = summary["findings"]
        story = self.run_tool("build/example", "replay", finding["case"], code=1, cwd=project)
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

    def test_the_example_goes_from_a_finding_to_a_green_gate(self):
        prefix = self.install()
        project = self.copy_example(prefix / "share/stackrace/example")
        self.configure(project, f"-DCMAKE_PREFIX_PATH={prefix}")
        self.run_tool(CMAKE, "--build", "build", cwd=project)
        self.assert_fuzzing_finds_the_stale_cache(project)
        ctest = (CMAKE.with_name("ctest"), "--test-dir", "build", "--output-on-failure")
        self.assertIn("stale", self.run_tool(*ctest, "-R", "regress", code=8, cwd=project))
        (project / "old").mkdir()
        shutil.copy(project / "build/example", project / "old")
        self.run_tool(support.need_program("patch"), "unwinder.cpp", "fix.patch", cwd=project)
        self.run_tool(CMAKE, "--build", "build", cwd=project)
        self.assertIn("0 tests failed out of 3", self.run_tool(*ctest, cwd=project))
        self.run_tool(CMAKE, "build", f"-DSTACKRACE_AGAINST={project}/old", cwd=project)
        gate = self.run_tool(*ctest, "-R", "regress", "--verbose", cwd=project)
        self.assertRegex(gate, r"fixed +\S+: stale")

    def test_both_bugs_of_the_profiler_with_hooks_are_found_cold(self):
        prefix = self.install()
        examples = self.temporary_directory() / "example"
        project = shutil.copytree(prefix / "share/stackrace/example", examples) / "in_process"
        self.configure(project, f"-DCMAKE_PREFIX_PATH={prefix}")
        self.run_tool(CMAKE, "--build", "build", cwd=project)
        # The stitching is in one target alone, and threads end in the other.
        for target, step in ("tasks", "\nrun "), ("race", "pthreads=reused"):
            options = ("--empty-corpus", "--runs", 50_000, "--accept", "accepted.txt", "--json")
            fuzz = ("build/in-process", "fuzz", target, *options)
            (finding,) = json.loads(self.run_tool(*fuzz, code=1, cwd=project))["findings"]
            self.assertIn(step, (project / finding["case"]).read_text())
        self.run_tool(support.need_program("patch"), "profiler.cpp", "fix.patch", cwd=project)
        self.run_tool(CMAKE, "--build", "build", "--target", "in-process", cwd=project)
        self.run_tool("build/in-process", "replay", *project.glob("findings/*"), cwd=project)

    def test_the_rust_example_has_coverage_and_its_panic_is_found(self):
        support.need_program("rustc")
        prefix = self.install()
        project = self.copy_example(prefix / "share/stackrace/example/rust")
        options = (f"-DCMAKE_C_COMPILER={CC}", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.run_tool(CMAKE, "-Bbuild", "-GNinja", *options, cwd=project)
        self.run_tool(CMAKE, "--build", "build", cwd=project)
        start = support.execute(project / "build/rust-example-fuzz/code", "-runs=0")
        self.assertRegex(start.stderr, r"\(\d{2,} inline 8-bit counters\)")
        fuzz = ("build/rust-example", "fuzz", "code", "--runs", "3000", "--json")
        (finding,) = json.loads(self.run_tool(*fuzz, code=1, cwd=project))["findings"]
        self.assertRegex(finding["reason"], r"^panic at unwinder.rs:\d+ in .*unwinder::Target")
        source = project / "unwinder.rs"
        fixed = source.read_text().replace("[0; 2]; //", "[0; 4]; //").replace("u16::", "u32::")
        source.write_text(fixed)
        self.run_tool(CMAKE, "--build", "build", cwd=project)
        self.run_tool(*fuzz, cwd=project)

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
        self.assert_fuzzing_finds_the_stale_cache(project)


if __name__ == "__main__":
    support.main()
