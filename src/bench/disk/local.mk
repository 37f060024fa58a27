libcommand_a_SOURCES += \
	src/bench/disk/case_steps.c \
	src/bench/disk/case_steps.h \
	src/bench/disk/cell.c \
	src/bench/disk/cell.h \
	src/bench/disk/copies.c \
	src/bench/disk/copies.h \
	src/bench/disk/disk_report.c \
	src/bench/disk/disk_report.h \
	src/bench/disk/doctor.c \
	src/bench/disk/doctor.h \
	src/bench/disk/iolog.c \
	src/bench/disk/iolog.h \
	src/bench/disk/mirror_steps.c \
	src/bench/disk/mirror_steps.h \
	src/bench/disk/mirrored_series.c \
	src/bench/disk/mirrored_series.h \
	src/bench/disk/reading.c \
	src/bench/disk/reading.h \
	src/bench/disk/scratch.c \
	src/bench/disk/scratch.h \
	src/bench/disk/series.c \
	src/bench/disk/series.h \
	src/bench/disk/sweep.c \
	src/bench/disk/sweep.h \
	src/bench/disk/workload.c \
	src/bench/disk/workload.h \
	src/bench/disk/workload_batch.c
