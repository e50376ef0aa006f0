"""Small inputs for every interface."""

from functools import cache, cached_property

from nipype_power import interfaces, simulate

FEW = {"n_permutations": 9}


class Examples:
    """Has a method for each interface that returns its inputs. A MapNode maps over the first."""

    def __init__(self, folders):
        self._new_folder = folders.mktemp
        self.run = cache(self._run)

    def _run(self, name):
        """Run an interface without a node around it; return its outputs and its folder."""
        folder = self._new_folder(name)
        return getattr(interfaces, name)(**getattr(self, name)()).run(cwd=folder).outputs, folder

    def outputs(self, name, *fields):
        return {field: getattr(self.run(name)[0], field) for field in fields}

    @cached_property
    def study(self):
        return simulate.simulate_study(self._new_folder("study"), n_participants=24, voxel_mm=16)

    @cached_property
    def series(self):
        folder = self._new_folder("series")
        return simulate.simulate_timeseries(folder, n_participants=30, n_parcels=8, n_frames=60)

    @cached_property
    def runs(self):
        return simulate.simulate_fmriprep(self._new_folder("runs"), n_participants=2, voxel_mm=24)

    @cached_property
    def movie(self):
        folder = self._new_folder("movie")
        return simulate.simulate_movie(folder, n_runs=6, n_volumes=12, voxel_mm=30)

    @cached_property
    def task(self):
        return simulate.simulate_task(self._new_folder("task"), n_participants=12, voxel_mm=24)

    def _scored_maps(self):
        table = {"participants_file": self.study.participants_file, "behavior": "memory"}
        return {"in_files": self.study.images, **table}

    def BrainBehaviorRegression(self):
        return self._scored_maps() | FEW

    def BehaviorPLS(self):
        return self._scored_maps() | FEW | {"n_bootstraps": 20}

    def GroupContrast(self):
        conditions = {"condition": "contrast", "contrasts": "hard - easy"}
        return {"in_files": self.task.images, **conditions, **FEW}

    def TaskPLS(self):
        return {"in_files": self.task.images, "n_bootstraps": 20, **FEW}

    def MultiblockPLS(self):
        return self.TaskPLS() | {"participants_file": self.task.design_file, "behavior": "accuracy"}

    def Reliability(self):
        return {"timeseries_files": self.series.timeseries, "condition": "half"}

    def Replication(self):
        (paper := self._new_folder("paper") / "peaks.tsv").write_text("x\ty\tz\n0\t-20\t20\n")
        return self._scored_maps() | {"first_result": paper}

    def ScanBudget(self):
        costs = {"pilot_minutes": 2, "cost_per_participant": 100, "cost_per_minute": 10}
        return self.Reliability() | costs | {"effect_size": 0.5}

    def MapSimilarity(self):
        return {"in_files": self.study.images[:2], "extent": 0.1}

    def PenetrationMap(self):
        return {"in_files": self.study.images[:3], "extent": 0.1}

    def ResultsIndex(self):
        done = self.run("MapSimilarity")[0]
        figure = next(path for path in done.out_files if path.endswith(".png"))
        return {"results_files": [done.results_file], "figure_files": [figure], "headings": ["A"]}

    def DrawSubsamples(self):
        return self._scored_maps() | {"sizes": [12], "n_partitions": 3}

    def CompareSubsamples(self):
        drawn = self.outputs("DrawSubsamples", "study_files", "subsamples_file")
        return {"partitions": [0, 1, 2], **drawn}

    def StabilitySummary(self):
        drawn = self.outputs("DrawSubsamples", "study_files", "subsamples_file")
        return {"comparisons_files": [self.run("CompareSubsamples")[0].comparisons_file], **drawn}

    def EstimateSmoothness(self):
        return {"in_files": self.study.images}

    def RFTThreshold(self):
        smoothness = self.outputs("EstimateSmoothness", "smoothness_file")
        (t_map,) = self.outputs("BrainBehaviorRegression", "t_maps")["t_maps"]
        return {"stat_map": t_map, **smoothness}

    def PrepareAnalysis(self):
        return self.BehaviorPLS() | {"analysis": interfaces.BehaviorPLS}

    def AnalysisBlock(self):
        return {"block": 0, "n_blocks": 2, **self.outputs("PrepareAnalysis", "prepared_file")}

    def RFTPower(self):
        return {"mask_file": self.study.mask_file, "effect_size": 1.0, "fwhm_mm": [40]}

    def FrameConnectivity(self):
        return {"in_files": self.series.timeseries[:3]}

    def ConnectomePrediction(self):
        table = {"participants_file": self.series.participants_file, "behavior": "memory"}
        return {"in_files": self.series.timeseries, **table, "n_folds": 3, **FEW}

    PreparePrediction = ConnectomePrediction

    def PredictionBlock(self):
        return self.outputs("PreparePrediction", "sample_files") | {"n_folds": 3, **FEW}

    def PredictionSummary(self):
        return {
            "block_files": [self.run("PredictionBlock")[0].block_file],
            **self.PredictionBlock(),
        }

    def ApplyConnectomeModel(self):
        return {
            "in_files": self.series.timeseries,
            "participants_file": self.series.participants_file,
            "include_training": True,  # so that every output has a value
            **self.outputs("PredictionSummary", "model_file"),
        }

    def GroupRuns(self):
        files = {"in_files": self.runs.bold_files, "events_files": self.runs.events_files}
        return files | {"contrasts": "face - house"}

    def FirstLevelContrast(self):
        files = {"in_files": self.runs.bold_files[0], "events_files": self.runs.events_files[0]}
        return files | {"contrasts": "face - house"}

    def ParcelTimeSeries(self):
        return {"in_file": self.runs.bold_files[0], "atlas_file": self.runs.atlas_file}

    def AverageMaps(self):
        return {"in_files": self.study.images[:4], "participant_ids": list("aabb")}

    def JoinParticipants(self):
        return {
            "motion_files": self.runs.confounds_files,
            "scan_participants": ["sub-01", "sub-02"],
        }

    def ScanSummary(self):
        return self.outputs("JoinParticipants", "scans_file", "participants_file")

    def CleanRun(self):
        return {"in_file": self.movie.bold_files[0]}

    def CheckRuns(self):
        return {"bold_files": self.movie.bold_files}

    ReproducibilityMap = CheckRuns

    def LDAClassification(self):
        return self.CheckRuns() | FEW | {"sweep_voxels": [20]}

    def Searchlight(self):
        return self.CheckRuns() | FEW | {"classifier": "nmc"}

    PrepareSearchlight = Searchlight

    def SearchlightBlock(self):
        return {"block": 0, "prepared_files": [self.run("PrepareSearchlight")[0].prepared_files]}

    def SearchlightSummary(self):
        prepared = self.outputs("PrepareSearchlight", "prepared_files")
        return prepared | self.outputs("SearchlightBlock", "block_files")

    def _two_of(self, name):
        found = self.run(name)[0]
        return {
            "participants": ["sub-01", "sub-02"],
            "in_files": [found.out_files] * 2,
            "results_files": [found.results_file] * 2,
            "report_files": [found.report_file] * 2,
            "report_data_files": [found.report_data_file] * 2,
        }

    def GroupDecoding(self):
        return self._two_of("LDAClassification")

    def GroupSearchlight(self):
        maps_file = self.run("Searchlight")[0].maps_file
        return {**self._two_of("Searchlight"), "maps_files": [maps_file] * 2}
