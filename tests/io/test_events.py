import pytest

from nipype_power.errors import InputError
from nipype_power.io.runs.events import read_events
from nipype_power.io.runs.timing import Timing, read_timing


@pytest.fixture
def read(tmp_path):
    def read(text, **arguments):
        (tmp_path / "events.tsv").write_text(text)
        return read_events(tmp_path / "events.tsv", Timing(50, 2), **arguments)

    return read


def test_rows_are_sorted_and_gaps_are_reported(read):
    events = read("Onset;Duration;Trial Type\n20,5;n/a;Face\n4;2;face\n9;1;n/a\n98;8;house\n")
    assert events.onsets.tolist() == [4, 20.5, 98]
    assert events.durations.tolist() == [2, 0, 8]
    assert events.trial_types.tolist() == ["Face", "Face", "house"]
    assert len(events.notes) == 2


def test_events_after_the_end_are_dropped_and_counted(read):
    events = read("onset,duration,trial_type\n0,1,a\n99,1,a\n50,1,b\n100,1,c\n120,-1,a\n")
    assert (events.onsets.tolist(), events.conditions) == ([0, 50, 99], ["a", "b"])
    assert events.notes == ["In events.tsv, events after the run's end at 100 s were dropped (2)."]


def test_only_a_missing_trial_type_is_no_condition(read):
    events = read("onset,duration,trial_type\n0,1,null\n2,1,NA\n4,1,n/a\n6,1,1\n8,1,1.0\n")
    assert events.trial_types.tolist() == ["null", "NA", "1", "1"]


def test_other_columns(read):
    text = "onset,duration,side,modulation\n0,1,left,2\n5,1,right,-1\n"
    assert read(text).conditions == ["event"]
    assert read(text).amplitudes.tolist() == [2, -1]
    assert read(text, column="side").conditions == ["left", "right"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2000,1,a\n4000,1,a", "line 3 of events.tsv.*past the end.*100 s.*seconds"),
        ("10,500,a", "lasts too long"),
        ("10,-1,a", "negative duration"),
        ("ten,1,a", "Line 3.*'ten'"),
    ],
)
def test_mistakes(read, row, message):
    with pytest.raises(InputError, match=message):
        read(f"onset,duration,trial_type\n0,1,a\n{row}\n")


def test_haxby(real_data):
    timing = read_timing(real_data / "haxby2001/run-01_slice_bold.nii.gz")
    assert timing == Timing(121, 2.5)
    events = read_events(real_data / "haxby2001/run-01_events.tsv", timing)
    assert (len(events.conditions), events.trial_types[1], events.onsets[1]) == (8, "face", 52.5)
