from .config import Config as Config
from .config import load_config as load_config
from .errors import SurveyError as SurveyError
from .walking import walk as walk

__version__: str
