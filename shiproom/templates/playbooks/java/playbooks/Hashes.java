package playbooks;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

final class Hashes {
    static String digest(byte[] data) throws GeneralSecurityException {
        return "sha256:" + hex(MessageDigest.getInstance("SHA-256").digest(data));
    }

    static String tag(byte[] key, byte[] data) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return hex(mac.doFinal(data));
    }

    static boolean matches(byte[] data, String stored) throws GeneralSecurityException {
        return stored.contains(":") ? equal(digest(data), stored) : matchesUnlabelled(data, stored);
    }

    // shiproom: legacy-read until SUNSET_DATE
    private static boolean matchesUnlabelled(byte[] data, String stored) throws GeneralSecurityException {
        return equal(hex(MessageDigest.getInstance("SHA-1").digest(data)), stored);
    }

    private static boolean equal(String made, String stored) {
        return MessageDigest.isEqual(made.getBytes(StandardCharsets.UTF_8), stored.getBytes(StandardCharsets.UTF_8));
    }

    private static String hex(byte[] bytes) {
        return String.format("%0" + 2 * bytes.length + "x", new java.math.BigInteger(1, bytes));
    }
}
