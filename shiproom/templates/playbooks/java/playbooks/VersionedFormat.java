package playbooks;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.util.Base64;
import java.util.concurrent.Callable;
import javax.crypto.Cipher;

final class VersionedFormat {
    private static final byte[] INFO = "record-v2".getBytes(StandardCharsets.US_ASCII);

    /** The new algorithm's seal or unseal, with its key. */
    interface Transform {
        byte[] apply(byte[] data, byte[] info) throws Exception;
    }

    static String write(Transform seal, byte[] plaintext) throws Exception {
        return "v2." + Base64.getEncoder().encodeToString(seal.apply(plaintext, INFO));
    }

    static byte[] read(Transform unseal, Callable<PrivateKey> loadOldKey, String record) throws Exception {
        // Old records are bare base64, which has no full stop.
        int dot = record.indexOf('.');
        if (dot < 0) {
            return decryptOld(loadOldKey.call(), Base64.getDecoder().decode(record));
        }
        if (!record.startsWith("v2.")) {
            throw new GeneralSecurityException("unknown record version " + record.substring(0, dot));
        }
        return unseal.apply(Base64.getDecoder().decode(record.substring(dot + 1)), INFO);
    }

    // shiproom: legacy-read until SUNSET_DATE
    private static byte[] decryptOld(PrivateKey key, byte[] sealed) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("RSA/ECB/OAEPWithSHA-256AndMGF1Padding");
        cipher.init(Cipher.DECRYPT_MODE, key);
        return cipher.doFinal(sealed);
    }
}
