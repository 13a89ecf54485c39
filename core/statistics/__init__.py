"""Small pure functions over counts. docs/numbers.md gives the formulas."""

from core.statistics.classes import LabelFigures, label_figures, macro_f1, macro_f1_difference
from core.statistics.clusters import Cluster, Clusters, design_effect, total
from core.statistics.corrected import FEWEST_AUDITED, Audited, CorrectedRate, corrected_rate, expected_interval
from core.statistics.difference import difference_interval, nearer_end
from core.statistics.holm import ALPHA, holm
from core.statistics.kappa import kappa
from core.statistics.mcnemar import mcnemar
from core.statistics.means import Tested, amount_difference, amount_interval, mean, score_difference, score_interval
from core.statistics.pass_k import pass_k
from core.statistics.percentile import percentile
from core.statistics.power import detectable_difference, pairs_needed
from core.statistics.sequential import Total, confidence_sequence, sequential_p_value, sequential_test
from core.statistics.sign_flip import paired_p_value, sign_flip
from core.statistics.wilson import Interval, Z, rate_interval, wilson

# The names that release 0.1.0 exported.
Estimate = CorrectedRate
