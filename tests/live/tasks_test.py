"""dump --tasks against asyncio's own account, and --greenlets against gr_frame."""

import os

import live

import support


def need_pythons_with(module):
    found = [python for python in support.pythons() if python.has_module(module)]
    return found or support.skip(f"no Python has {module}")


class Tasks(live.TestCase):
    def test_agrees_with_asyncio(self):
        for python in support.pythons():
            with self.subTest(python.release):
                self.assert_tasks_agree(python)

    def test_agrees_under_uvloop(self):
        for python in need_pythons_with("uvloop"):
            with self.subTest(python.release):
                self.assert_tasks_agree(python, "uvloop")

    def test_text_is_a_tree(self):
        process = self.start(support.pythons()[0].path, live.TARGETS / "tasks.py")
        text = self.stackrace("dump", process.pid, "--tasks").stdout
        self.assertRegex(text, r"\nTask parent\n    awaits .*\n    Task child\n        forever ")
        self.assertRegex(text, r"\n    Task blocked, running in thread \d+\n")
        self.assertRegex(text, r"\nTask ring \d, under ring \d\n.*\n    Task ring \d\n")
        self.assertEqual(text.count("Task ring"), 2)

    def test_a_weak_set_whose_dict_was_asked_for(self):
        program = (
            "import asyncio, os\n"
            "for value in list(vars(asyncio.tasks).values()): getattr(value, '__dict__', 0)\n"
            "async def main(): os.write(1, b'ready\\n'), os.read(0, 1)\n"
            "asyncio.run(main())"
        )
        for python in support.main_pythons():
            with self.subTest(python.release):
                (task,) = self.dump(self.start(python.path, "-c", program), "--tasks")["tasks"]
                self.assertEqual((task["name"], live.names(task["frames"])), ("Task-1", ["main"]))

    def test_no_asyncio_is_no_task(self):
        for python in support.main_pythons():
            with self.subTest(python.release):
                process = self.start(python.path, "-c", "print('ready', flush=True); input()")
                dump = self.dump(process, "--tasks")
                self.assertEqual((dump["tasks"], dump["tasks_partial"]), ([], False))

    def test_greenlets_agree_with_gr_frame(self):
        settings = os.environ | {"PYTHONPATH": str(support.SOURCE / "scripts")}
        for python in need_pythons_with("greenlet"):
            with self.subTest(python.release):
                process = self.start(python.path, "-B", live.TARGETS / "greenlets.py", env=settings)
                expected = self.ask(process)
                tasks = self.dump(process, "--greenlets", hex(expected["table"]))["tasks"]
                found = {str(task["id"]): task["frames"] for task in tasks}
                self.assertEqual(found, expected["stacks"])
                self.assertEqual(len(found), 7)


support.main()
