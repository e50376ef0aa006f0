from .budget import ScanBudget
from .connectome.application import ApplyConnectomeModel
from .connectome.connectivity import FrameConnectivity
from .connectome.prediction import (
    ConnectomePrediction,
    PredictionBlock,
    PredictionSummary,
    PreparePrediction,
)
from .contrast import GroupContrast
from .decoding.blocks import PrepareSearchlight, SearchlightBlock
from .decoding.classification import LDAClassification
from .decoding.cleaning import CleanRun
from .decoding.group import GroupDecoding, GroupSearchlight
from .decoding.inputs import CheckRuns
from .decoding.reproducibility import ReproducibilityMap
from .decoding.searchlight import (
    Searchlight,
    SearchlightSummary,
)
from .first_level import FirstLevelContrast, GroupRuns
from .index import ResultsIndex
from .jobs import AnalysisBlock, PrepareAnalysis
from .parcels import ParcelTimeSeries
from .pls import BehaviorPLS, MultiblockPLS, TaskPLS
from .power.analysis import RFTPower
from .random_fields import EstimateSmoothness, RFTThreshold
from .regression import BrainBehaviorRegression
from .reliability import Reliability
from .replication import Replication
from .scans import AverageMaps, JoinParticipants, ScanSummary
from .similarity import MapSimilarity, PenetrationMap
from .stability.steps import CompareSubsamples, DrawSubsamples
from .stability.summary import StabilitySummary

__all__ = [
    "AnalysisBlock",
    "ApplyConnectomeModel",
    "AverageMaps",
    "BehaviorPLS",
    "BrainBehaviorRegression",
    "CheckRuns",
    "CleanRun",
    "CompareSubsamples",
    "ConnectomePrediction",
    "DrawSubsamples",
    "EstimateSmoothness",
    "FirstLevelContrast",
    "FrameConnectivity",
    "GroupContrast",
    "GroupDecoding",
    "GroupRuns",
    "GroupSearchlight",
    "JoinParticipants",
    "LDAClassification",
    "MapSimilarity",
    "MultiblockPLS",
    "ParcelTimeSeries",
    "PenetrationMap",
    "PredictionBlock",
    "PredictionSummary",
    "PrepareAnalysis",
    "PreparePrediction",
    "PrepareSearchlight",
    "RFTPower",
    "RFTThreshold",
    "Reliability",
    "Replication",
    "ReproducibilityMap",
    "ResultsIndex",
    "ScanBudget",
    "ScanSummary",
    "Searchlight",
    "SearchlightBlock",
    "SearchlightSummary",
    "StabilitySummary",
    "TaskPLS",
]
