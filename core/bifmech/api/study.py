from bifmech.domain.scenario import Scenario
from bifmech.control.problem import Problem
from bifmech.control import planner
class Study:
    def __init__(s,r): s.p=Problem.of(Scenario.load(r))
    def plan(s,explain=True): return planner.plan(s.p,explain=explain)
load=Study
