"""Small copies of the published data sets' layouts."""

import csv

import numpy as np
from support import write_audio

SCENARIOS = ("inclusion_2000_exclusion_4000", "inclusion_3000_exclusion_5000", "inclusion_4000_exclusion_6000")


def write_vtuad_clips(scenario, recordings, missing=()):
    """Cut `(label, mmsi, samples)` into shuffled one-second clips over three sides, with repeats in train."""
    random, seconds = np.random.default_rng(0), []
    for number, (label, mmsi, samples) in enumerate(recordings):
        water = [len(samples) / 16000, 70, f"201706{number + 1:02}", float(mmsi), 9 + number / 7, 3.2, 145, 31, 1480]
        for second in range(len(samples) // 16000):
            if (number, second) not in missing:
                seconds.append((label, second, water, samples[second * 16000 : (second + 1) * 16000]))
    seconds = [seconds[place] for place in random.permutation(len(seconds))]
    tenth = len(seconds) // 10
    partitions = {
        "test": seconds[:tenth],
        "validation": seconds[tenth : 2 * tenth],
        "train": seconds[2 * tenth :] + seconds[-tenth:],
    }
    for partition, clips in partitions.items():
        for index, (label, _, _, samples) in enumerate(clips):
            write_audio(scenario / partition / "audio" / label / f"{index}.wav", samples, subtype="FLOAT")
        with (scenario / partition / "metadata.csv").open("w", newline="") as file:
            file.write(",label,sample_rate,sub_init,file_index,duration_sec,class_code,date,MMSI,t1,c1,p1,sal,sv\n")
            csv.writer(file).writerows(
                [index, label, 16000, float(second), float(index), *water]
                for index, (label, second, water, _) in enumerate(clips)
            )
