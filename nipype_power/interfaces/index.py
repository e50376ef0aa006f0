"""The node that sums up several analyses on one page."""

from pathlib import Path

from nipype.interfaces.base import traits

from nipype_power.errors import InputError
from nipype_power.interfaces.base import Analysis, Findings
from nipype_power.interfaces.specs import AnalysisOutputSpec, InputFile, NodeInputSpec
from nipype_power.io.outputs import OutputFolder, read_json


class _ResultsIndexInputSpec(NodeInputSpec):
    results_files = traits.List(InputFile(), mandatory=True, desc="each analysis's results.json")
    figure_files = traits.List(InputFile(), mandatory=True, desc="a PNG figure of each")
    headings = traits.List(traits.Str(), mandatory=True, desc="a heading for each")
    title = traits.Str("Results", usedefault=True, desc="of the page")
    introduction = traits.List(traits.Str(), usedefault=True, desc="the page's first paragraphs")


class ResultsIndex(Analysis):
    """Give several analyses one page, with each one's answer, a figure and a link to its report.

    The links hold when the page is published in the folder that contains their output folders.
    """

    input_spec = _ResultsIndexInputSpec
    output_spec = AnalysisOutputSpec
    task = "Writing the index"

    def _analyze(self, folder: OutputFolder) -> Findings:
        from nipype_power.reports.content import Figure, Link, Report, Section

        lists = self.inputs.headings, self.inputs.results_files, self.inputs.figure_files
        if len(set(map(len, lists))) > 1:
            raise InputError("Give one heading and one figure for each results file.")
        answers, sections = {}, []
        for number, (heading, results_file, figure_file) in enumerate(zip(*lists, strict=True), 1):
            name, answer = Path(results_file).parent.name, read_json(results_file)["answer"]
            answers[name] = answer
            figure = Figure(f"analysis{number}", "", Path(figure_file).read_bytes())
            link = Link("Open the full report", f"{name}/report.html")
            sections.append(Section(heading, [answer[0], figure, link]))
        introduction = list(self.inputs.introduction)
        report = Report(title=self.inputs.title, answer=introduction, sections=sections, methods="")
        return Findings({"analyses": answers}, report)
