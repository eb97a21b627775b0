"""Records the workloads on real builds: the truth is the program's, and the core agrees with it."""

import tracebacks
import unusual_programs

import support

RACE = support.BUILD / "tests/record/record_race"
WORKLOADS = support.SOURCE / "scenarios/workloads"
SCHEDULES = 100
PATIENT = ("--timeout", support.PATIENCE_SECONDS)
LAP = "<module>;record;repeat;lap"

# Every stack above lap, without native markers. Some builds add what follows a "|".
STACKS = {
    "calls": "a a;a_leaf b b;b_leaf",
    "callbacks": "f count",
    "generators": "loop loop;outer loop;outer;inner interrupt interrupt;outer interrupt;outer;inner"
    " | interrupt;inner",
    "exceptions": "middle middle;thrower holder Mortal.__del__",
    "constructors": "Line.__init__ Line.__init__;Point.__init__",
    "chunks": " ".join(";".join(["descend"] * depth) for depth in range(1, 6)),
    "code_churn": "churned_0 churned_1",
    "threads": "leaf is_alone",
    "base_frame": "leaf",
}


class WorkloadTest(support.TestCase):
    def record(self, python, workload, *options):
        path = self.temporary_directory() / f"{workload}.rec"
        command = (*options, "--", python.path, "-B", "-S", WORKLOADS / f"{workload}.py")
        return path, self.stackrace_json("record", "-o", path, *PATIENT, *command)

    def race(self, path):
        """Runs the core against the recording, and returns a list of its true stacks."""
        result = support.execute(RACE, path, SCHEDULES)
        lines = result.stdout.splitlines()
        story = [line for line in lines if not line.startswith("stack ")]
        self.assertEqual(result.returncode, 0, "\n".join(story) + result.stderr)
        verdicts = {line.split()[1]: int(line.split()[2]) for line in story}
        # An operation is cause to decline, so a truth that was always busy would test nothing.
        self.assertGreater(verdicts["exact"], 2 * verdicts["declined"])
        return [line.removeprefix("stack ") for line in lines if line.startswith("stack ")]

    def check_stacks(self, workload, stacks):
        required, _, optional = (set(part.split()) for part in STACKS[workload].partition("|"))
        plain = {stack.replace(";<native>", "") for stack in stacks}
        above = {stack.removeprefix(f"{LAP};") for stack in plain if stack.startswith(f"{LAP};")}
        self.assertEqual(above - optional, required)
        if workload == "calls":
            self.assertNotIn("<native>", "".join(stacks))
        if workload == "callbacks":
            self.assertLessEqual({f"{LAP};<native>;f", f"{LAP};<native>;count"}, stacks)
        if workload == "threads":
            self.assertLessEqual({"", "worker", "worker;leaf"}, stacks)
        if workload == "base_frame":
            self.assertIn("", stacks)

    def test_each_workload_with_the_builds_taking_turns(self):
        for turn, python in enumerate(support.main_pythons()):
            for workload in list(STACKS)[turn % 4 :: 4]:
                with self.subTest(python=python.release, workload=workload):
                    options = ("--recorder", "stepper", "--instructions", 2000000)
                    path, result = self.record(python, workload, *options)
                    self.assertEqual((result["ending"], result["accounts"]), ("signal", 1))
                    self.check_stacks(workload, set(self.race(path)))
                    self.assertGreater(tracebacks.compare(python, path)["at_rest"], 100)

    def test_unusual_programs(self):
        path = self.temporary_directory() / "unusual.rec"
        for name in unusual_programs.NAMES:
            with self.subTest(name):
                program = (support.need_python("3.12").path, "-B", unusual_programs.__file__, name)
                self.stackrace("record", "-o", path, *PATIENT, "--", *program)
                options = ("--advances", 0, "--by-use", "--caches", "cold", "--no-faults")
                options += ("--sanitizer", "none", "--out", path.parent)
                result = self.stackrace_json("explore", path, *options)
                self.assertGreater(result["verdicts"]["exact"], result["executions"])

    def test_other_builds_raise_no_false_alarm(self):
        """Compilers choose other orders: Debian's 3.11 publishes a cframe before filling it."""
        main = {python.path for python in support.main_pythons()}
        for python in (python for python in support.pythons() if python.path not in main):
            with self.subTest(python=python.path):
                path, _ = self.record(python, "generators", "--recorder", "stepper")
                options = ("--advances", 0, "--no-faults", "--sanitizer", "none")
                result = self.stackrace_json("explore", path, *options, "--out", path.parent)
                self.assertGreater(result["verdicts"]["exact"], result["executions"])

    def test_the_truth_agrees_with_the_interpreters_accounts(self):
        for python in support.main_pythons()[::2]:
            with self.subTest(python=python.release):
                _, result = self.record(python, "accounts", "--instructions", 2000000)
                self.assertEqual((result["ending"], result["accounts"]), ("signal", 4))

    def test_asyncio_with_sets_and_with_lists(self):
        for series in ("3.12", "3.15"):
            with self.subTest(series=series):
                path, _ = self.record(support.need_python(series), "tasks")
                stacks = {stack.replace(";<native>", "") for stack in self.race(path)}
                for task in ("ping", "pong"):  # a task's stack starts at its coroutine
                    self.assertIn(f"{task};pause;sleep;__sleep0", stacks)

    def test_the_truth_and_the_core_agree_with_asyncio(self):
        for python in support.main_pythons()[1::2] or support.main_pythons():
            with self.subTest(python=python.release):
                path, result = self.record(python, "task_accounts", "--instructions", 2000000)
                self.assertEqual((result["ending"], result["accounts"]), ("signal", 2))
                options = ("--advances", 0, "--no-faults", "--by-use", "--sanitizer", "none")
                result = self.stackrace_json("explore", path, *options, "--out", path.parent)
                self.assertTrue(result["finished"])
                # The thread and `main` are always there, and six more tasks mostly are.
                self.assertGreater(result["verdicts"]["exact"], 10 * result["executions"])

    def test_a_false_account_of_tasks_is_refused(self):
        program = (
            "import asyncio, os, signal, sys\n"
            "async def p(): pass\n"
            "task = asyncio.new_event_loop().create_task(p(), name='job')\n"
            "account = f'stackrace account\\ntasks\\n{sys.argv[1]}'\n"
            "signal.raise_signal(signal.SIGSTOP)\n"
            "os.access(account, os.F_OK)\n"
            "signal.raise_signal(signal.SIGSTOP)\n"
        )
        path = self.temporary_directory() / "tasks.rec"
        command = ("record", "-o", path, *PATIENT, "--", support.need_python("3.13").path, "-c")
        self.stackrace(*command, program, "job\t\np\t<string>\t2\n")
        for false in ("", "job\t\np\t<string>\t3\n", "job\tjob\np\t<string>\t2\n"):
            result = self.stackrace(*command, program, false, code=2)
            self.assertIn("differs from the interpreter's account", result.stderr)

    def test_parked_greenlets_under_the_switch_hook(self):
        for series in ("3.11", "3.12", "3.14"):
            python = support.need_python(series)
            if not python.has_module("greenlet"):
                support.skip(f"Python {series} has no greenlet")
            path = self.temporary_directory() / "parked.rec"
            program = (python.path, "-B", support.SOURCE / "tests/record/parked_greenlets.py")
            result = self.stackrace_json("record", "-o", path, *PATIENT, "--", *program)
            self.assertEqual(result["accounts"], 2)
            # The hook must not disturb the row of a greenlet that stays parked.
            stacks = self.race(path)
            parked = ("worker;park", "neighbour;park", "sleeper;park")
            self.assertEqual([stacks.count(stack) for stack in parked], [2, 2, 1])

    def test_known_bugs_show_in_real_interpreters(self):
        for bug, series, workload, advances, verdict in (
            ("frame-slot-reused", "3.13", "calls", 1, "torn"),
            ("native-frame-first", "3.15", "callbacks", 0, "lost"),
            ("base-frame-first", "3.15", "base_frame", 0, "lost"),
            ("chain-cut-by-yield", "3.12", "callbacks", 0, "erased"),
        ):
            with self.subTest(bug=bug):
                path, _ = self.record(support.need_python(series), workload, "--recorder=stepper")
                options = ("--bug", bug, "--advances", advances, "--first", "--no-faults")
                options += ("--no-tears", "--sanitizer", "none", "--out", path.parent)
                (finding,) = self.stackrace_json("explore", path, *options, code=1)["findings"]
                self.assertEqual(finding["verdict"], verdict)
                self.stackrace("replay", finding["case"], "--out", path.parent)


if __name__ == "__main__":
    support.main()
