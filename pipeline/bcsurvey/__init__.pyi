from .analyses.cost.plan import human_cost as human_cost
from .analyses.cost.plan import ranked_plan as ranked_plan
from .bundled.scan import demo as demo
from .config import Config as Config
from .config import load_config as load_config
from .errors import SurveyError as SurveyError
from .execution.read import read as read
from .execution.scan import scan as scan
from .gate.check import check as check
from .gate.diff import diff as diff
from .gate.trend import trend as trend
from .reports.explain import explain as explain
from .reports.formats import render as render
from .reports.report import report as report
from .store.run import Run as Run
from .store.run import open_run as open_run
from .walking import walk as walk

__version__: str
