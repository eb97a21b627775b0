"""What every command shares: help, options, errors and exit codes."""

import re
import shutil

import support


class CommandLine(support.TestCase):
    def test_every_command_has_help_with_an_example(self):
        listed = re.findall(r"^  (\w+) ", self.stackrace("--help").stdout, re.MULTILINE)
        files = (support.SOURCE / "src/cli").glob("*_command.c")
        self.assertCountEqual(listed, [path.name.removesuffix("_command.c") for path in files])
        for command in listed:
            with self.subTest(command):
                text = self.stackrace(command, "--help").stdout
                self.assertEqual(self.stackrace("help", command).stdout, text)
                description, example = text.split("\nExample:\n")
                self.assertIn(f"stackrace {command}", example)
                self.assertLessEqual(max(map(len, text.splitlines())), 100)
                for line in re.findall(rf"stackrace {command}(.*?)(?: -- .*)?$", example, re.M):
                    for option in re.findall(r" (--[\w-]+)", line):
                        self.assertIn(f" {option} ", description)

    def test_no_command_is_bad_usage(self):
        self.assertIn("Commands:", self.stackrace(code=2).stderr)

    def test_version(self):
        self.assertRegex(self.stackrace("--version").stdout, r"^stackrace \d+\.\d+\.\d+\n$")

    def test_mistakes_get_one_line(self):
        for words, cause in [
            (["dmup"], "did you mean 'dump'"),
            (["zzzzzz"], "unknown command 'zzzzzz'"),
            (["--json", "bugs"], "the command comes first"),
            (["bugs", "--jsno"], "did you mean --json"),
            (["bugs", "-x"], "has no option -x"),
            (["bugs", "--json=1"], "--json takes no value"),
            (["bugs", "extra"], "unexpected argument 'extra'"),
            (["bugs", "a\nb\x1b[2J"], r"a\\x0ab\\x1b"),
            (["dump"], "missing argument"),
            (["dump", "1", "--bug"], "--bug needs a value"),
            (["dump", "1", "--bug", "code-adress-reuse"], "did you mean 'code-address-reuse'"),
            (["dump", "1", "--bug", "Anchor-ABA, zzz"], "unknown bug 'zzz'"),
            (["dump", "1", "--python", "2.7"], "none of 3.11 .* 3.15"),
            (["dump", "1", "--python", support.SOURCE / "README.md"], r"README.md:\d+: not a lay"),
            (["dump", "1", "--sanitizer", "valgrind"], "takes address, none, thread or memory"),
            (["layout", "python3", "-o"], "--output needs a value"),
        ]:
            with self.subTest(words):
                self.assert_refused(*words, cause=cause)

    def test_a_missing_build_is_a_lack(self):
        alone = shutil.copy(support.STACKRACE, self.temporary_directory())
        result = support.execute(alone, "dump", "1", "--sanitizer", "thread")
        self.assertEqual(result.returncode, 3)
        self.assertIn("stackrace-thread is not built", result.stderr)

    def test_a_full_disk_is_reported(self):
        with open("/dev/full", "w") as full:
            self.assert_refused("bugs", cause="standard output", code=3, stdout=full)

    def test_bugs_are_listed_with_their_sites(self):
        bugs = {bug["name"]: bug for bug in self.stackrace_json("bugs")["bugs"]}
        self.assertEqual(self.stackrace("bugs", "--names").stdout.split(), list(bugs))
        table = self.stackrace("bugs").stdout
        for name, bug in bugs.items():
            self.assertRegex(table, rf"(?m)^{name} +{bug['verdict']} ")
            self.assertTrue(bug["source"] and bug["versions"] and bug["explanation"])
        sites = [site["name"] for site in bugs["anchor-not-advanced"]["sites"]]
        self.assertIn("anchor-not-advanced:yield", sites)
        self.assertIn("anchor-not-advanced:yield", table)

    def test_the_manual_explains_each_symptom_that_differs_upstream(self):
        table = (
            (support.SOURCE / "docs/internals/core.md")
            .read_text()
            .partition("| Bug | Upstream |")[2]
        )
        explained = {
            name: verdict
            for names, verdict in re.findall(r"^\| (.+) \| .+ \| `(\w+)`", table, re.MULTILINE)
            for name in re.findall(r"`(.+?)`", names)
        }
        bugs = self.stackrace_json("bugs")["bugs"]
        differing = {b["name"]: b["verdict"] for b in bugs if "Upstream it" in b["explanation"]}
        self.assertEqual(explained, differing)
        self.assertIn("chunk-stale-previous", differing)


support.main()
