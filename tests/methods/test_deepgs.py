"""DeepGS against a plain torch.nn model, and what a fit must not depend on."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dgp
from dgp.genotypes.markers import Markers, MarkerStatistics
from dgp.methods.neural.deepgs import Coding, DeepGS
from dgp.models.batch import FitError, Monitor, Records, TrainingSet
from dgp.planning.resources import Limits
from dgp.planning.routes import batch_in_memory
from dgp.relationships.population import Population
from dgp.solvers.neural import layers
from tests.methods.quick import small_data
from tests.support import assert_same_results, random_population, random_set

SHORT = DeepGS(networks=2, epochs=8, patience=2)
PUBLISHED = {
    "inner_folds": 10,
    "networks": 1,
    "batch_size": 30,
    "momentum": 0.5,
    "dense_learning_rate": 0.01,
    "initial_range": 0.01,
    "scale_markers": False,
    "validation_error": "absolute",
}


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="deepgs needs the extra `torch`")


def fits(method, population, sets, **keys):
    batch = replace(batch_in_memory(method, population, sets), **keys)
    return [fit for _, fit in sorted(method.fit(batch))]


def population_of(calls, ploidy=2):
    markers = Markers.varying(calls, MarkerStatistics.of(calls), ploidy)
    return Population(markers, np.arange(calls.shape[1]))


def shortened(training, count):
    return replace(training, records=training.records[:count], response=training.response[:count])


class Twin:
    """One network as the textbook writes it, in double precision, with autograd and torch.optim."""

    def __init__(self, torch, weights, n_markers, recipe):
        nn, own = torch.nn, layers.Layers.of(torch.tensor(weights).double(), n_markers)
        self.torch, self.recipe = torch, recipe
        convolution, dense = nn.Conv1d(1, 8, 18, padding=17), nn.Linear(own.dense.shape[1], 32)
        last = nn.Linear(32, 1)
        convolution.weight.data, convolution.bias.data = own.filters[:, None], own.filter_bias[:, 0]
        dense.weight.data, dense.bias.data = own.dense, own.dense_bias[:, 0]
        last.weight.data, last.bias.data = own.last, own.last_bias[:, 0]
        padding = nn.ConstantPad1d((0, -(n_markers + 17) % 4), 0)
        self.blocks = (
            nn.Sequential(padding, convolution, nn.ReLU(), nn.MaxPool1d(4), nn.Flatten()),
            nn.Sequential(dense, nn.Sigmoid()),
            last,
        )
        others = [*convolution.parameters(), dense.bias, *last.parameters()]
        self.optimizer = torch.optim.SGD(
            [{"params": others}, {"params": [dense.weight], "lr": recipe.dense_learning_rate}],
            lr=recipe.learning_rate,
            momentum=recipe.momentum,
            weight_decay=recipe.weight_decay,
        )

    def output(self, inputs, noise=None):
        values = self.torch.tensor(inputs)[:, None]
        for block, rate in zip(self.blocks, (0.2, 0.1, 0), strict=True):
            values = block(values)
            if noise and rate:
                draws = noise(values.shape[1] * self.recipe.batch_size).astype(float)
                uniform = draws.reshape(values.shape[1], -1).T[: len(values)] / 2**16 + 0.5
                values = values * self.torch.tensor(uniform >= rate) / (1 - rate)
        return values[:, 0]

    def epoch(self, inputs, draws):
        order, size, lesson = draws.shuffled(), self.recipe.batch_size, draws.lesson
        for rows in np.split(order, range(size, len(order), size)):
            y, weight = (self.torch.tensor(v[rows]) for v in (lesson.response, lesson.weight))
            loss = (weight * (self.output(inputs[rows], draws.noise) - y) ** 2).sum() / (2 * size)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()


@pytest.mark.parametrize(
    ("n_markers", "error"), [(1, "squared"), (22, "absolute"), (63, "squared"), (64, "absolute")]
)
def test_training_in_step_equals_a_plain_torch_model(torch, n_markers, error):
    from dgp.solvers.neural.network import Learner, Lesson, Recipe, train

    rng, n = np.random.default_rng(n_markers), 50
    X = rng.binomial(2, 0.3, (n, n_markers)).astype(float)
    X[:8] = 1  # equal neighbours tie in the pooling
    recipe = Recipe(0.05, 0.02, 0.8, 0.01, 12, None, 12, 2, error)
    lessons = [
        Lesson(
            rows=rng.permutation(n),
            response=rng.normal(size=n) + 1,
            weight=rng.uniform(0.5, 2, n),
            validates=np.arange(n) < 6 + 3 * k,
            scale=rng.choice([-1.0, 1.0], n_markers) if k else np.ones(n_markers),
            offset=k * rng.random(n_markers),
            seed=(k,),
        )
        for k in range(3)
    ]
    for found in train(torch.tensor(X), lessons, recipe, lambda share: None):
        lesson, draws = found.lesson, Learner(found.lesson, recipe)
        twin = Twin(torch, draws.weights, n_markers, recipe)
        inputs, own = X[lesson.rows] * lesson.scale + lesson.offset, lesson.validates
        outputs, errors = [], []
        while len(errors) < 12 and (not errors or len(errors) - np.argmin(errors) <= 2):
            twin.epoch(inputs, draws)
            outputs.append(twin.output(inputs).detach().numpy())
            scaled = ((lesson.response - outputs[-1]) * np.sqrt(lesson.weight))[own]
            errors.append(np.mean(scaled**2 if error == "squared" else abs(scaled)))
        best = np.argmin(errors)
        assert (found.epochs, found.best_epoch) == (len(errors), best + 1)
        assert_allclose(found.residuals, (lesson.response - outputs[best])[own], atol=1e-10)
        predicted = layers.mean_output(found.weights[None], inputs.T)
        assert_allclose(predicted, outputs[best], atol=1e-10)


@pytest.mark.parametrize(("n_markers", "batch_size"), [(5, 7), (150, 30), (401, 32)])
def test_a_fit_is_the_same_in_any_batch(torch, n_markers, batch_size):
    population = random_population(0, 120, n_markers)
    method = SHORT.model_copy(update={"batch_size": batch_size})
    sets = [shortened(random_set(population, k), n) for k, n in enumerate([96, 40, 95, 80, 81])]
    for training, together in zip(sets, fits(method, population, sets), strict=True):
        [alone] = fits(method, population, [training])
        assert_array_equal(together.predictor.weights, alone.predictor.weights)
        assert together.predictor.interval == alone.predictor.interval


def test_only_the_seed_decides_and_torchs_own_state_is_left_alone(torch):
    population = random_population(0, 80, 60)
    training, before = random_set(population, 0), (torch.get_rng_state(), torch.get_num_threads())

    def weights(seed):
        return fits(SHORT, population, [replace(training, seed=seed)])[0].predictor.weights

    expected = weights(1)
    assert torch.equal(torch.get_rng_state(), before[0]) and torch.get_num_threads() == before[1]
    with ThreadPoolExecutor(3) as pool:
        first, other, again = pool.map(weights, [1, 2, 1])
    assert_array_equal([first, again], [expected, expected])
    assert not np.allclose(other, expected)


def test_the_order_of_the_files_rows_does_not_matter(torch, study):
    methods = [{"method": "deepgs", **SHORT.identity()}]
    expected = study.run("first", methods)
    study.genotypes, study.phenotypes = (
        study.genotypes[::-1],
        study.phenotypes.sample(frac=1, random_state=0),
    )
    study.save()
    found = study.run("second", methods)
    keys = ["trait", "repeat", "id"]
    left, right = (r.read("predictions").set_index(keys).sort_index() for r in (expected, found))
    assert_array_equal(left.predicted, right.predicted)
    assert_same_results(expected, found, ("metrics", "parameters"))


def test_inputs_count_the_allele_that_is_rarer_in_training():
    calls = np.array(
        [[2, 2, 1, 2, 0, 0, 0, 0, 0], [0, 1, 0, 0, 2, 2, 2, 2, 2], [0, 2, 1, 1, 0, 0, 0, 0, 1]]
    )
    for counted in calls, 2 - calls:
        markers = population_of(counted.astype(np.int8)).markers
        inputs = Coding.of(markers.select(slice(4)), scaled=False).inputs(markers)
        assert_allclose(inputs, [2 - calls[0], calls[1], 2 - calls[2]], atol=1e-12)


def test_a_record_of_little_weight_has_little_say(torch):
    X, y = small_data(300)
    spoilt, population = np.arange(300) % 2 == 1, population_of(X.T.astype(np.int8))
    response, correlations = np.where(spoilt, 20 - y, y), []
    for weight in np.where(spoilt, 0.01, 1), np.where(spoilt, 1, 0.01):
        records = Records(np.arange(300), np.ones((300, 1)), weight)
        training = TrainingSet(records[:240], response[:240], records[240:], 0, 0)
        [fit] = fits(DeepGS(networks=2), population, [training])
        predicted = fit.predictor.predict(population, training.held_out).predicted
        correlations.append(np.corrcoef(predicted, y[240:])[0, 1])
    assert correlations[0] > 0.6 and correlations[1] < -0.6


@pytest.mark.parametrize(
    ("parameters", "kinds"),
    [
        ({"networks": 2}, []),
        ({"epochs": 12}, ["not_converged"]),
        (PUBLISHED | {"patience": 3}, ["boundary"]),
    ],
)
def test_a_collapse_and_a_cut_short_training_are_noted(torch, parameters, kinds):
    population = random_population(0, 150, 40)
    [fit] = fits(DeepGS(**parameters), population, [random_set(population, 0)])
    assert [note.kind for note in fit.notes] == kinds


def test_a_constant_trait_is_predicted_as_that_constant(torch):
    population = random_population(0, 40, 30)
    training = replace(random_set(population, 0), response=np.full(32, 1e-6))
    [fit] = fits(SHORT, population, [training])
    assert_allclose(fit.predictor.predict(population, training.held_out).predicted, 1e-6)
    assert "collapsed" in fit.notes[0].message


def test_divergence_fails_the_fit(torch):
    population = random_population(0, 80, 40)
    [outcome] = fits(DeepGS(learning_rate=100), population, [random_set(population, 0)])
    assert isinstance(outcome, FitError) and "lower learning_rate" in str(outcome)


def test_progress_rises_and_is_reported_at_every_step(torch):
    class Listener(Monitor):
        def advance(self, done):
            heard.append(done)

    heard, population = [], random_population(0, 100, 40)
    method = DeepGS(networks=1, epochs=5, batch_size=8)
    fits(method, population, [random_set(population, 0)], monitor=Listener())
    assert len(heard) >= 5 * 8 and heard == sorted(heard) and 0 < heard[-1] < 1


def test_batches_narrow_as_markers_grow():
    populations = [random_population(0, 100, p) for p in (50, 1000, 50_000)]
    widths = [
        batch_in_memory(DeepGS(), one, [random_set(one, 0)]).route.width for one in populations
    ]
    assert widths[0] > widths[1] > widths[2] == 1
    assert widths[1] * 5 * layers.training_bytes(1000, 32) <= Limits().cpu_team


def test_listing_the_methods_does_not_import_torch():
    code = "import sys, dgp.methods.registry as r; r.describe_methods(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "dgp.methods.neural.deepgs" in modules and "torch" not in modules


def hide_torch(monkeypatch):
    class Absent:
        def find_spec(self, name, *_):
            if name == "torch":
                raise ModuleNotFoundError(name)

    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr(sys, "meta_path", [Absent(), *sys.meta_path])


def test_without_torch_a_sweep_names_the_remedy(study, monkeypatch):
    hide_torch(monkeypatch)
    with pytest.raises(dgp.InputError, match=r"deepgs needs torch.*\.\[torch\]"):
        study.run(methods=["gblup", "deepgs"])


def test_a_fitted_model_predicts_without_torch(torch, monkeypatch):
    X, y = small_data()
    model = dgp.DeepGS(networks=1).fit(X, y)
    expected = model.predict(X)
    hide_torch(monkeypatch)
    assert_array_equal(model.predict(X), expected)


def test_the_gpu_agrees_with_the_processor(torch):
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    population = random_population(0, 120, 200)
    sets, method = [random_set(population, k) for k in range(3)], DeepGS(epochs=3)
    both = (fits(method, replace(population, device=name), sets) for name in ("cpu", "cuda"))
    for here, there in zip(*both, strict=True):
        assert_allclose(there.predictor.weights, here.predictor.weights, atol=1e-3)
