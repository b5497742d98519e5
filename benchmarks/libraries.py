"""Other bandit libraries behind `select` and `update`, each by the fastest route we found.

They run different algorithms from RoLF. Each takes a K×d array, and imports its library itself.
"""

import numpy as np


class VowpalWabbit:
    """ε-greedy on action-dependent features, parsing only the played arm's example again."""

    def __init__(self, features):
        from vowpalwabbit import Workspace

        self.workspace = Workspace("--cb_explore_adf --epsilon 0.05 --quiet")
        self.lines = [
            "| " + " ".join(f"{j}:{x:.6f}" for j, x in enumerate(row)) for row in features
        ]
        self.examples, self.rng = self.workspace.parse(self.lines), np.random.default_rng(0)

    def select(self):
        self.law = self.workspace.predict(self.examples)
        cumulative = np.cumsum(self.law)
        return int(cumulative.searchsorted(self.rng.random() * cumulative[-1]))

    def update(self, arm, reward):
        plain, line = self.examples[arm], f"{arm}:{-reward}:{self.law[arm]} {self.lines[arm]}"
        labelled = self.workspace.parse([line])
        self.examples[arm] = labelled[0]
        self.workspace.learn(self.examples)
        self.examples[arm] = plain


class ContextualBandits:
    """LinUCB with one model for all arms, on its Sherman–Morrison regression in float32."""

    def __init__(self, features):
        from contextualbandits.linreg import LinearRegression

        self.features, self.model = np.array(features, np.float32), LinearRegression(method="sm")
        self.update(0, 0.0)

    def select(self):
        return self.model.predict_ucb(self.features, alpha=0.3).argmax()

    def update(self, arm, reward):
        self.model.partial_fit(self.features[arm : arm + 1], np.array([reward], np.float32))


class BayesianBandits:
    """Thompson sampling with one model for all arms, called directly: agents cost more."""

    def __init__(self, features):
        from bayesianbandits import NormalRegressor

        self.features, self.model = np.array(features), NormalRegressor(1.0, 100.0, random_state=0)

    def select(self):
        return self.model.sample(self.features).argmax()

    def update(self, arm, reward):
        self.model.partial_fit(self.features[arm : arm + 1], np.array([reward]))


class MABWiser:
    """ε-greedy without features: its linear policies take features of the user, not the arm."""

    def __init__(self, features):
        from mabwiser.mab import MAB, LearningPolicy

        self.bandit = MAB(list(range(len(features))), LearningPolicy.EpsilonGreedy(0.05), seed=0)
        self.bandit.fit([0], [0.0])

    def select(self):
        return self.bandit.predict()

    def update(self, arm, reward):
        self.bandit.partial_fit([arm], [reward])
