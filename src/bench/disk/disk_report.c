#include "bench/disk/disk_report.h"

#include <glob.h>

#include "machine/sysfs.h"

void mck_disk_describe(const struct mck_disk *disk, char *text, size_t size)
{
	const char *model = mck_disk_model(disk);
	const size_t count = mck_disk_distinct_drives(disk);

	mck_text_line(text, size, "%s", disk->filesystem);
	if (disk->device[0])
		mck_text_append(text, size, " on %s", disk->device);
	if (count > 1)
		mck_text_append(text, size, " (%zu %s%s)", count, model[0] ? "x " : "drives",
				model);
	else if (model[0])
		mck_text_append(text, size, " (%s)", model);
	if (disk->network[0])
		mck_text_append(text, size, ", over the network");
}

bool mck_disk_celsius(const struct mck_disk *disk, double *celsius)
{
	uint64_t hottest = 0;

	for (size_t i = 0; i < disk->drive_count; i++) {
		/* NVMe has the first form, and SATA's drivetemp the second. */
		const struct mck_path pattern =
			mck_path_join(disk->drives[i].folder, "device/{,hwmon/}hwmon[0-9]*");
		glob_t sensors;
		uint64_t millidegrees = 0;

		if (glob(pattern.text, GLOB_BRACE, NULL, &sensors) == 0)
			mck_sysfs_number(sensors.gl_pathv[0], "temp1_input", &millidegrees);
		globfree(&sensors);
		hottest = mck_max(hottest, millidegrees);
	}
	*celsius = (double)hottest / 1000;
	return hottest > 0;
}
