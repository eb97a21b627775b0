"""The two recorders agree on half the workloads, each on one build. bench/record.py has all."""

import agreement

import support


class AgreementTest(support.TestCase):
    def test_some_workloads(self):
        support.need_valgrind()
        pythons = [python.path for python in support.main_pythons()]
        for name in agreement.NAMES[::2]:
            pythons.append(pythons.pop(0))
            python = next((each for each in pythons if agreement.can_run(each, name)), None)
            with self.subTest(workload=name, python=python):
                if python is None:
                    support.skip(f"no Python has the packages of {name}")
                count, differences = agreement.compare(python, name, self.temporary_directory())
                self.assertGreater(count, 20)
                self.assertFalse(differences, "\n".join(differences))


if __name__ == "__main__":
    support.main()
