#include "results/machine.h"

#include "base/text.h"
#include "machine/host.h"

cJSON *mck_machine_describe(const struct mck_disk *disk, const char *gpu)
{
	const struct mck_drive *drive = &disk->drives[0];
	cJSON *machine = cJSON_CreateObject();
	struct mck_host host;
	char drives[128] = "";

	mck_host_read(&host);
	const char *model = mck_disk_model(disk);
	const size_t count = mck_disk_distinct_drives(disk);

	if (count > 1)
		mck_text_format(drives, sizeof(drives), "%zu %s%s", count,
				model[0] ? "x " : "drives", model);
	else
		mck_text_format(drives, sizeof(drives), "%s", model[0] ? model : drive->name);

	const struct mck_text link =
		drive->has_link ? mck_link_text(drive->link.current) : (struct mck_text){ "" };
	const char *const texts[][2] = {
		{ "cpu", host.cpu },
		{ "kernel", host.kernel },
		{ "filesystem", disk->filesystem },
		{ "drive", drives },
		{ "scheduler", drive->scheduler },
		{ "link", link.text },
		{ "gpu", gpu },
	};
	bool whole = true;

	for (size_t i = 0; i < MCK_COUNT(texts); i++)
		whole = whole &&
			(texts[i][1][0] ? cJSON_AddStringToObject(machine, texts[i][0], texts[i][1])
					: cJSON_AddNullToObject(machine, texts[i][0]));
	if (whole &&
	    (disk->device[0] ? cJSON_AddNumberToObject(machine, "read_ahead_bytes",
						       (double)disk->read_ahead_bytes)
			     : cJSON_AddNullToObject(machine, "read_ahead_bytes")) &&
	    cJSON_AddNumberToObject(machine, "cores", (double)host.cores) &&
	    cJSON_AddNumberToObject(machine, "memory_bytes", (double)host.memory_bytes) &&
	    cJSON_AddNumberToObject(machine, "numa_nodes", (double)host.numa_nodes) &&
	    cJSON_AddBoolToObject(machine, "virtual_machine", host.virtual_machine))
		return machine;
	cJSON_Delete(machine);
	return NULL;
}
