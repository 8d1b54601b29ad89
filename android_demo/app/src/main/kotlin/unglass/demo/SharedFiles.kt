package unglass.demo

import android.app.Activity
import android.content.ContentProvider
import android.content.ContentValues
import android.content.Context
import android.content.Intent
import android.database.Cursor
import android.database.MatrixCursor
import android.net.Uri
import android.os.ParcelFileDescriptor
import android.provider.OpenableColumns
import java.io.File
import java.io.FileNotFoundException

private val TYPES = mapOf("zip" to "application/zip", "json" to "application/json")

private val Context.sharedFolder get() = File(cacheDir, "shared")

/** Has [write] fill a file of that name in the background, and then offers it to other apps. */
fun Activity.share(name: String, onFailure: (Throwable) -> Unit, write: (File) -> Unit) {
    val file = File(sharedFolder, name)
    fun offer() {
        val intent = Intent(Intent.ACTION_SEND)
            .setType(TYPES[file.extension])
            .putExtra(Intent.EXTRA_STREAM, Uri.parse("content://$packageName.files/$name"))
            .addFlags(Intent.FLAG_GRANT_READ_URI_PERMISSION)
        if (!isFinishing && !isDestroyed) startActivity(Intent.createChooser(intent, null))
    }
    app.worker.start(onDone = { it.onSuccess { offer() }.onFailure(onFailure) }) { _, _ ->
        sharedFolder.mkdirs()
        write(file)
    }
}

/** Lets the app that the user chose read that one file. It stands in for AndroidX's FileProvider. */
class SharedFiles : ContentProvider() {
    private fun fileAt(uri: Uri) = context?.sharedFolder?.listFiles()?.find { it.name == uri.lastPathSegment }

    override fun onCreate() = true

    override fun getType(uri: Uri) = TYPES[fileAt(uri)?.extension]

    override fun openFile(uri: Uri, mode: String): ParcelFileDescriptor {
        val file = fileAt(uri) ?: throw FileNotFoundException("$uri")
        return ParcelFileDescriptor.open(file, ParcelFileDescriptor.MODE_READ_ONLY)
    }

    override fun query(uri: Uri, columns: Array<String>?, where: String?, args: Array<String>?, by: String?): Cursor? {
        val file = fileAt(uri) ?: return null
        val facts = mapOf(OpenableColumns.DISPLAY_NAME to file.name, OpenableColumns.SIZE to file.length())
        val wanted = columns ?: facts.keys.toTypedArray()
        return MatrixCursor(wanted).apply { addRow(wanted.map { facts[it] }) }
    }

    override fun insert(uri: Uri, values: ContentValues?): Uri? = null

    override fun update(uri: Uri, values: ContentValues?, where: String?, args: Array<String>?) = 0

    override fun delete(uri: Uri, where: String?, args: Array<String>?) = 0
}
