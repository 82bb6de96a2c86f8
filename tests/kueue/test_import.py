"""Reading Kueue's YAML, and `schedproof import kueue`."""

import io
import json
from argparse import Namespace
from pathlib import Path

import pytest
import yaml

from kueue.objects import (
    BOTH,
    CASES,
    EXAMPLE,
    GPU,
    check_at,
    configuration,
    groups,
    kueue,
    queue,
    written,
)
from schedproof.cli import main
from schedproof.inputs import BadInput
from schedproof.project.kueue.located_yaml import documents
from schedproof.project.kueue.source import files_in
from schedproof.project.suite.assembly import assemble
from schedproof.project.suite.model import read_model
from schedproof.tools.verify.selection import chosen_subjects, passed_over
from schedspec.kueue.quota import ceiling
from schedspec.kueue.records import Policy, Reach
from schedspec.kueue.tree import Quota


class Importer:
    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, source, *flags):
        status = main(["import", "kueue", str(written(source)), *flags])
        self.out, self.err = self._capsys.readouterr()
        return status

    def check(self, source, *flags, model="lab"):
        assert self.run(source, "--force", *flags) == 0, self.err
        return check_by_model(Path(f"models/{model}.toml"))

    def refusal(self, source, *flags):
        assert self.run(source, *flags) == 2
        assert not Path("models").exists()
        return self.err


def check_by_model(path):
    with assemble(read_model(path)) as assembly:
        return assembly.cohort


@pytest.fixture(autouse=True)
def importer(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("COLUMNS", raising=False)
    return Importer(capsys)


def test_every_setting_of_a_queue_reaches_the_model(importer):
    preemption = {
        "withinClusterQueue": "LowerOrNewerEqualPriority",
        "reclaimWithinCohort": "LowerPriority",
        "borrowWithinCohort": {"policy": "LowerPriority", "maxPriorityThreshold": -5},
    }
    first = queue(
        "team.a",
        "8",
        limits={"borrowingLimit": 2, "lendingLimit": "3000m"},
        queueingStrategy="StrictFIFO",
        fairSharing={"weight": "750m"},
        preemption=preemption,
        flavorFungibility={"whenCanBorrow": "TryNextFlavor", "whenCanPreempt": "MayStopSearch"},
    )
    cohort = kueue("Cohort", "lab", spec={"resourceGroups": groups((GPU, "h100", 5, {}))})
    check = importer.check([first, queue("b", version="v1beta1"), cohort])
    node = check.layout.nodes[0]
    assert (node.quotas, node.weight) == ({(GPU, "h100"): Quota(8, 2, 3)}, 0.75)
    assert node.policy == Policy(
        strict=True,
        within=Reach.LOWER_OR_NEWER,
        reclaim=Reach.LOWER_PRIORITY,
        preempts_to_borrow=True,
        threshold=-5,
        stops_to_borrow=False,
        stops_to_preempt=True,
    )
    assert [ceiling(check.layout.tree, index) for index in (0, 1)] == [10, 4 + 3 + 5]
    assert "priorities {-5, -4, 0}" in check.machine.scope
    assert "premises" not in check.machine.scope
    assert "weights do nothing" in importer.out


def test_every_form_of_the_same_objects_gives_the_same_model(importer, monkeypatch):
    text = EXAMPLE.read_text()
    expected, objects = importer.check(text).layout, list(yaml.safe_load_all(text))
    assert [rule.value for rule in expected.tree.rules] == BOTH
    listed = {"apiVersion": "v1", "kind": "List", "items": [o | {"status": {}} for o in objects]}
    forms = [
        [listed],
        json.dumps(listed, indent="\t"),
        "---\n# nothing\n---\n" + text + "---\n",
        b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        text.encode("utf-16"),
        text.replace("spec:\n  cohortName: lab", "spec:\n  <<: {cohortName: lab}"),
    ]
    for form in forms:
        assert check_at(written(form)).layout == expected
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert importer.check("", "-").layout == expected


@pytest.mark.parametrize(
    ("version", "fair", "rules"),
    [
        ("v1beta1", {"enable": True}, BOTH),
        ("v1beta1", {"enable": False, "preemptionStrategies": BOTH}, []),
        ("v1beta1", {"preemptionStrategies": BOTH}, []),
        ("v1beta2", {"preemptionStrategies": BOTH[1:]}, BOTH[1:]),
        ("v1beta2", None, []),
    ],
)
def test_each_version_turns_fair_sharing_on_in_its_own_way(version, fair, rules):
    check = check_at(written([queue("a"), configuration(version, fairSharing=fair)]))
    assert [rule.value for rule in check.layout.tree.rules] == rules


@pytest.mark.parametrize(
    ("resource", "quota", "amount"),
    [
        ("cpu", "500m", 500),
        ("cpu", "1e2", 100_000),
        ("memory", "0.5Ti", 512 << 30),
        ("memory", "38654705664", 36 << 30),
        (GPU, "1500m", 2),
        (GPU, "+2", 2),
    ],
)
def test_quantities_are_counted_as_kueue_counts_them(resource, quota, amount):
    check = check_at(written([queue("a", quota, resource=resource)]))
    assert ceiling(check.layout.tree, 0) == amount


def test_a_leading_zero_makes_a_number_octal_unless_it_is_quoted():
    (numbers,) = documents(Path("in.yaml"), "[010, '010', 019, 007]")
    assert [each.quantity() for each in numbers.items()] == [8, 10, 19, 7]


def test_all_that_is_left_out_is_a_premise(importer):
    flavors = [groups((GPU, name, 4, {}))[0]["flavors"][0] for name in ("h100", "l4")]
    quotas = [{"flavors": flavors}, *groups(("cpu", "x86", 64, {}))]
    objects = [
        queue("a", resourceGroups=quotas, admissionChecksStrategy={"admissionChecks": [{}]}),
        queue("b", admissionScope={"admissionMode": "x"}, somethingNew=1),
        queue("d", stopPolicy="Hold"),
        kueue("ResourceFlavor", "h100", spec={"topologyName": "racks"}),
        *(kueue("ResourceFlavor", name) for name in ("l4", "x86")),
        kueue("Topology", "racks"),
        configuration(
            waitForPodsReady={"timeout": "5m"},
            featureGates={"Other": False, "PrioritySortingWithinCohort": False},
            health={"a": 1},
        ),
    ]
    check = importer.check(objects)
    assert check.params.premises == (
        "the admission checks of a pass at once",
        "admissionScope does not reorder the workloads of b",
        "somethingNew of b has no effect",
        "what fits the quota of h100 fits its topology",
        "nothing is still running in d",
        "a workload may use any flavor of its queue",
        "waitForPodsReady of the Configuration has no effect",
        "the feature gate Other=false has no effect",
    )
    assert all(
        each in importer.out and each in check.machine.scope for each in check.params.premises
    )
    assert "(default feature gates but PrioritySortingWithinCohort=false)" in check.machine.scope
    assert not check.layout.tree.gates.sorts_by_priority
    assert "not read: 1 Topology" in importer.out
    assert importer.check(objects, "--flavor", "l4").layout.tree.flavors == 1
    narrow = importer.check(objects, "--resource", "cpu")
    assert narrow.sizes.startswith(f"no {GPU}; cpu")
    assert "no workloads in b" in narrow.machine.scope


def test_no_field_or_object_of_another_kind_is_passed_over_in_silence(importer):
    for slip, meant in (
        (kueue("ResourceFlavor", "h100", spec={"topologyname": "racks"}), "topologyName"),
        ({"apiVersion": "v1", "kind": "List", "item": [queue("b")]}, "items"),
        (queue("b", namespaceSelector={"preemption": {}}), "matchLabels"),
    ):
        assert meant in importer.refusal([queue("a"), slip])
    openshift = {"apiVersion": "kueue.openshift.io/v1", "kind": "Kueue"}
    objects = [
        queue("a"),
        kueue("ResourceFlavor", "h100", topologyName="racks", spec={"nodeLabels": {"a": "b"}}),
        kueue("ResourceFlavor", "unused", spec={"somethingNew": 1}),
        kueue("LocalQueue", "held", spec={"clusterQueue": "a", "stopPolicy": "Hold"}),
        kueue("LocalQueue", "astray", spec={"clusterQueue": "gone", "stopPolicy": "Hold"}),
        kueue("Cohort", "labs"),
        {"apiVersion": "example.com/v1", "kind": "AllowList"},
        openshift | {"spec": {"preemption": {"preemptionPolicy": "FairSharing"}}},
    ]
    assert importer.check(objects).params.premises == (
        "spec.preemption of the Kueue object has no effect",
        "stopPolicy of the LocalQueue held has no effect",
        "topologyName of the flavor h100 has no effect",
    )
    for note in ("gone: not checked", "labs: not checked", "not read: 1 AllowList"):
        assert note in importer.out


def test_a_tree_is_one_model_with_or_without_flatten(importer):
    objects = [
        kueue("Cohort", "lab", spec={"parentName": "org"}),
        kueue("Cohort", "org", spec={"resourceGroups": groups((GPU, "h100", 3, {}))}),
        queue("a"),
        queue("b", cohortName="org"),
        queue("alone", cohortName=None),
    ]
    assert importer.check(objects, "--cohort", "alone", model="alone").layout.queues == ("alone",)
    assert not Path("models/org.toml").exists()
    assert check_by_model(Path("models/alone.toml")).notices[-1].endswith("there checks org")
    Path("staging.yaml").touch()
    Path("models/staging.toml").write_text('kueue = "../staging.yaml"\ncohort = "org"\n')
    assert check_by_model(Path("models/alone.toml")).notices[-1].endswith("there checks org")
    for flags in ((), ("--flatten",), ("--cohort", "lab")):
        assert importer.check(objects, *flags, model="org").layout.tree.parents == (2, 3, 3, -1)


def test_twins_stand_for_each_other_and_other_idle_queues_are_named(importer):
    twins = [queue(f"q{n}", 8) for n in range(40)]
    assert "no workloads" not in importer.check(twins).machine.scope
    large = check_at(written(twins))
    assert (len(large.layout.queues), len(large.searched.queues)) == (40, 4)
    assert ceiling(large.searched.tree, 0) == ceiling(large.layout.tree, 0) == 320
    unlike = [queue(f"q{n}", 8 + n) for n in range(12)]
    assert "no workloads in q8, q9, q10, q11" in importer.check(unlike).machine.scope
    chosen = importer.check(twins, "--queue", "q7", "--queue", "q9", "--workloads", "3")
    assert {kind.queue for choice in chosen.choices for kind in choice.kinds} == {7, 9}
    assert "3 live workloads" in chosen.machine.scope
    assert "no workloads in q0, q1" in chosen.machine.scope


def test_priorities_are_the_extremes_and_one_that_a_threshold_sets_apart():
    borrow = {"policy": "LowerPriority", "maxPriorityThreshold": 10}
    classes = [kueue("WorkloadPriorityClass", f"p{v}", value=v) for v in (5, 20, 30, 40)]
    pods = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass"}
    classes += [
        {**pods, "metadata": {"name": "low"}, "value": 1, "globalDefault": True},
        {**pods, "metadata": {"name": "system-node-critical"}, "value": 2000001000},
    ]
    tiered = queue("a", preemption={"reclaimWithinCohort": "Any", "borrowWithinCohort": borrow})
    assert "priorities {1, 20, 40}" in check_at(written([tiered, *classes])).machine.scope


def test_every_size_is_claimed_only_where_it_is_so():
    assert "; every size in every run" in check_at(written([queue("a", 5)])).machine.scope
    for objects in ([queue("a", 500)], [queue("a", 2, resource="cpu")], [queue("a", 10**9)]):
        assert "chosen sizes" in check_at(written(objects)).machine.scope


def test_a_model_that_is_replaced_keeps_the_properties_that_it_lists(importer):
    assert importer.run([queue("a")]) == 0
    model = Path("models/lab.toml")
    model.write_text(model.read_text() + 'properties = [  # see [1]\n  "no-starvation",\n]\n')
    assert importer.run([queue("a")], "--workloads", "2", "--force") == 0
    assert read_model(model).properties == ("no-starvation",)


def test_a_model_follows_its_yaml_and_keeps_what_it_expects(importer):
    assert importer.run([queue("a")]) == 0
    model = Path("models/lab.toml")
    model.write_text(edited := model.read_text() + '\n[expect]\n# known\nreclaim = "violated"\n')
    written([queue("a", 7)])
    assert ceiling(check_by_model(model).layout.tree, 0) == 7
    assert importer.run([queue("a")]) == 0
    assert model.read_text() == edited
    assert importer.run([queue("a"), queue("z", cohortName="another")], "--workloads", "2") == 2
    assert "--force" in importer.err
    assert not Path("models/another.toml").exists()
    assert importer.run([queue("a")], "--workloads", "2", "--force") == 0
    assert model.read_text().endswith('workloads = 2\n\n[expect]\n# known\nreclaim = "violated"\n')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kueue = "none.yaml"', "m.toml:1: there is no none.yaml"),
        ('kueue = "in.yaml"', 'm.toml:1: say which cohort, as in cohort = "lab"'),
        ('kueue = "in.yaml"\ncohort = "lap"', "Did you mean 'lab'?"),
        ('kueue = "in.yaml"\ngpus = 8', "m.toml:2: 'gpus' cannot go with 'kueue'"),
        ('kueue = "in.yaml"\ncohort = "lab"\nparams.needs = [9]', "m.toml:3: no queue could ever"),
        ('kueue = "in.yaml"\ncohort = "lab"\nparams.need = [1]', "Did you mean 'needs'?"),
        ('kueue = "in.yaml"\ncohort = "lab"\nparams.release = "0.2"', "m.toml:3: unknown release"),
        ('kueue = "in.yaml"\ncohort = "lab"\nparams.feature_gates.X = true', "is not modelled"),
    ],
)
def test_a_mistake_in_a_model_is_named(text, message):
    written([queue("a"), queue("z", cohortName="another")])
    with pytest.raises(BadInput) as raised:
        check_by_model(written(text, "m.toml"))
    assert message in str(raised.value)


def test_a_quota_that_stands_for_no_limit_is_unlimited():
    flex = check_at(CASES / "infinite-flavor-green.yaml")
    assert f"unlimited {GPU} in flex" in flex.machine.scope
    assert max(kind.request[0] for choice in flex.choices for kind in choice.kinds) == 16
    assert (
        "unlimited ephemeral-storage" in check_at(CASES / "huge-quota-refused.yaml").machine.scope
    )


def test_an_inactive_queue_admits_nothing_and_lends_all_its_quota():
    with pytest.raises(BadInput, match=r"small admits nothing.*FlavorNotFound"):
        check_at(CASES / "inactive-queue.yaml")
    check = check_at(CASES / "stopped-lender.yaml")
    assert (check.layout.queues, ceiling(check.layout.tree, 0)) == (("small",), 8)
    assert "big admits nothing, and lends its quota" in check.notices[0]


def test_the_gpu_leads_and_its_memory_is_checked_too():
    check = check_at(CASES / "wrong-resource.yaml")
    assert {kind.request[1] for kind in check.choices[0].kinds} == {0}
    assert any(kind.request[1] == 4096 for choice in check.choices for kind in choice.kinds)


def test_other_yaml_in_a_folder_gets_a_note_and_an_empty_fair_sharing_is_refused():
    assert "config.yaml: skipped" in check_at(CASES / "folder-with-other-yaml").notices[0]
    with pytest.raises(BadInput, match=":25: Kueue refuses a fairSharing without"):
        check_at(CASES / "empty-fairsharing.yaml")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nominalQuota: 4", "nominalQuota: 4GB", ":29: nominalQuota takes a quantity"),
        ("nominalQuota: 4", "nominalQuota: -4", ":29: nominalQuota takes a quantity"),
        (
            "gpu, memory]",
            "gpu, cpu]",
            ":27: the flavor h100 and its group's coveredResources differ",
        ),
        (", nominalQuota: 4", "", ":29: nominalQuota is missing"),
        ("nominalQuota: 4", "nominalQuota: 4, borowingLimit: 1", "mean 'borrowingLimit'?"),
        ("nominalQuota: 4", "nominalQuota: 4, lendingLimit: 5", ":29: lendingLimit is above"),
        ("nominalQuota: 8", "nominalQuota: 8, lendingLimit: 5", ":12: lendingLimit needs a cohort"),
        (
            "Cohort: Any",
            "Cohort: any",
            ":23: unknown reclaimWithinCohort 'any'. Did you mean 'Any'",
        ),
        ("  preemption:", "  premption:", ":21: unknown field 'premption'. Did you mean"),
        ("  cohortName:", "  cohort:", ":19: in v1beta2 this field is called cohortName"),
        ("kind: ClusterQueue", "kind: ClusterQue", ":15: unknown kind 'ClusterQue'"),
        ("kueue.x-k8s.io/v1beta2", "kueue.x-k8s.io/v2", ":2: kueue.x-k8s.io/v2 is not supported"),
        ("kueue.x-k8s.io/v1beta2", "kueue.k8s.io/v1beta2", ":2: the API group of a Cohort is"),
        ("name: speech", "name: vision", ":32: ClusterQueue vision is defined twice, first at"),
        ("name: lab", "name: ../lab", ":5: '../lab' is no valid Kubernetes name"),
        ("---\n", "", ":13: 'apiVersion' is given twice"),
        ("value: 100", "value: high", ":54: value takes a whole number"),
        ("  name: vision", "\tname: vision", "Indent with spaces"),
        ("name: vision", "name:\u00a0vision", ":17: a no-break space follows"),
        ("# Two", "```yaml\n# Two", ":1: this is not valid YAML"),
        ("name: vision", "name: {{ .Values.name }}", "render it first"),
        ("name: vision", "name: *nowhere", ":17: the alias *nowhere names no earlier value"),
        ("name: vision", "name: vi\0sion", ":17: this is not valid YAML"),
        ("Share, LessThanInitialShare]", "Share, Less]", ":66: unknown"),
        ("[LessThanOr", "[LessThanInitialShare, LessThanOr", ":66: Kueue takes either"),
    ],
)
def test_bad_input_is_refused_at_its_line(importer, old, new, message):
    refusal = importer.refusal(EXAMPLE.read_text().replace(old, new, 1))
    assert "in.yaml:" in refusal
    assert message in refusal


def test_input_past_a_limit_or_with_nothing_to_check_is_refused(importer):
    laughs = ["a0: &a0 [x]"] + [f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}x]" for n in range(1, 30)]
    assert "counting aliases" in importer.refusal("\n".join(laughs))
    assert "names no earlier value" in importer.refusal("a: &a [*a]")
    assert "nested past the limit" in importer.refusal("[" * 99 + "]" * 99)
    assert "larger than the limit" in importer.refusal("#" * (17 << 20))
    assert "no ClusterQueue" in importer.refusal("")
    assert "no Kubernetes object" in importer.refusal("just some words")
    assert "can admit anything" in importer.refusal([queue("a", 0)])
    assert f"mean '{GPU}'" in importer.refusal([queue("a")], "--resource", "nvidia/gpu")
    loop = [kueue("Cohort", a, spec={"parentName": b}) for a, b in [("lab", "x"), ("x", "lab")]]
    assert "form a cycle" in importer.refusal([queue("a"), *loop])


def test_a_lone_queue_is_no_part_of_a_cohort_of_its_name(importer):
    objects = [
        kueue("Cohort", "team", spec={"parentName": "org"}),
        queue("red", cohortName="team"),
        queue("org", cohortName=None),
    ]
    assert importer.check(objects, model="org").layout.queues == ("red",)
    assert importer.check(objects, model="org_alone").layout.queues == ("org",)


@pytest.mark.parametrize(
    ("lines", "is_noted"),
    [
        ("queueingStrategy: StrictFIFO\n  <<: {queueingStrategy: BestEffortFIFO}", True),
        ("queueingStrategy: StrictFIFO\n  <<: {queueingStrategy: StrictFIFO}", False),
        ("<<: {queueingStrategy: BestEffortFIFO}\n  queueingStrategy: StrictFIFO", False),
    ],
)
def test_a_merge_that_kubectl_would_lay_over_a_key_is_noted(lines, is_noted):
    check = check_at(written(yaml.safe_dump(queue("a")) + f"  {lines}\n"))
    assert check.layout.nodes[0].policy.strict
    assert any("kubectl lets the <<" in notice for notice in check.notices) == is_noted


@pytest.mark.parametrize(("second", "is_noted"), [("b", True), ("a", False)])
def test_a_cohort_whose_queues_lie_in_several_folders_is_noted(second, is_noted):
    for folder, name in (("one", "a"), ("two", second)):
        Path(folder).mkdir()
        written([queue(name)], f"{folder}/q.yaml")
    arguments = Namespace(paths=["one", "two"], bundled=False)
    notices = passed_over(arguments, chosen_subjects(arguments)[0])
    assert any("lab has different queues in one, two" in each for each in notices) == is_noted


def test_a_template_in_a_folder_is_named(importer):
    Path("k8s/templates").mkdir(parents=True)
    for name in ("a.yaml", "b.tpl", "README.md", "templates/c.yaml.j2"):
        written([queue(Path(name).name[0].lower())], f"k8s/{name}")
    Path("k8s/Makefile").write_text("all:")
    files, (note,) = files_in(Path("k8s"))
    assert files == [Path("k8s/a.yaml")] and note.startswith("k8s/b.tpl and 1 more: not read")
