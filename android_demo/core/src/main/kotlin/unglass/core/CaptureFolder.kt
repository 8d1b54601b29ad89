package unglass.core

import java.io.File
import java.io.IOException
import java.util.zip.Deflater
import java.util.zip.ZipEntry
import java.util.zip.ZipOutputStream

/** A pair's folder, as `unglass run` reads it. */
class CaptureFolder(val folder: File) {
    val view1 = File(folder, "view1.jpg")
    val view2 = File(folder, "view2.jpg")
    private val log = File(folder, "capture.json")

    fun write(capture: Capture) = log.writeText(capture.toJson())

    fun read() = Capture.parse(explained<IOException, _>("cannot read the capture") { log.readText() })

    /** One file survives sharing, whereas loose photos get renamed, recompressed and stripped of their EXIF. */
    fun zipTo(archive: File) = ZipOutputStream(archive.outputStream().buffered()).use { zip ->
        zip.setLevel(Deflater.NO_COMPRESSION)
        for (file in listOf(view1, view2, log)) {
            zip.putNextEntry(ZipEntry("${folder.name}/${file.name}"))
            file.inputStream().use { it.copyTo(zip) }
        }
    }
}
